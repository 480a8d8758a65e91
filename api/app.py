"""The HTTP application."""

import asyncio
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

import api.operations  # noqa: F401
from api import bridge, downloads, events, hooks, http, metrics, proxy, rest
from api.git import routes as git
from api.hub import Hub
from api.mcp_transports import Transports
from api.oauth import routes as oauth
from api.panel import routes as panel
from brain.rules.refusal import Refusal


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        described = super().openapi()
        described.setdefault("components", {})["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return described


async def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return http.challenge(request.app.state.hub.settings, request, http.respond(error.result))
    assert isinstance(error, HTTPException)
    status = "NOT_FOUND" if error.status_code == 404 else "INVALID"
    response = http.respond({"status": status, "error": f"{error.detail}. /api/v1/openapi.json lists the routes."})
    response.status_code = error.status_code
    response.headers.update(error.headers or {})
    return response


def create(hub: Hub) -> FastAPI:
    # FastAPI's own documentation pages load scripts from a CDN.
    app = _App(
        title="Commonbrain",
        version=version("commonbrain"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.state.hub = hub
    app.add_exception_handler(Refusal, _refused)
    app.add_exception_handler(HTTPException, _refused)

    @app.get("/healthz")
    async def healthz() -> Response:
        """200 when writes can be served, and otherwise 503."""
        ok = await hub.can_write()
        return Response(b'{"ok":true}' if ok else b'{"ok":false}', 200 if ok else 503, media_type="application/json")

    app.include_router(downloads.router)
    app.include_router(events.router)
    app.include_router(metrics.router)
    app.include_router(hooks.router)
    app.include_router(bridge.router)
    app.include_router(proxy.router)
    oauth.add_routes(app, hub)
    git.add_routes(app, hub)
    rest.add_routes(app, hub)
    panel.add_routes(app, hub)
    return app


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, hub: Hub) -> None:
        super().__init__(config)
        self._hub = hub

    async def shutdown(self, sockets: Any = None) -> None:
        await super().shutdown(sockets)
        with suppress(Refusal):
            await self._hub.run(self._hub.receipts.wait_for_all, 1)


async def serve(hub: Hub) -> None:
    app = Transports(hub, create(hub))
    config = uvicorn.Config(
        app,
        host=hub.settings.brain_host,
        port=hub.settings.brain_port or 8000,
        lifespan="off",
        ws="none",
        # An access log would hold the names of private notes, and the keys that streams carry in their address.
        access_log=False,
        log_config=None,
        server_header=False,
        forwarded_allow_ips=hub.settings.trusted_proxies,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=2,
    )
    async with app.sessions.run(), asyncio.TaskGroup() as tasks:
        attending = tasks.create_task(hub.attend())
        await _Server(config, hub).serve()
        attending.cancel()
