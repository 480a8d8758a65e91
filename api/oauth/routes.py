"""Discovery, registration, and the endpoints that lead to a token and end one."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qs

from fastapi import FastAPI, Request, Response
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.auth.settings import ClientRegistrationOptions
from pydantic_core import from_json, to_json
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import Message

from api import http
from api.hub import Hub
from api.oauth import clients
from api.oauth.consent import RESOURCES
from api.oauth.tokens import Provider, give_up
from api.panel import entrance
from api.panel.visit import Visit
from commonbrain.core.access.changes.keys import GiveUpKey
from commonbrain.core.access.store import callers, tokens
from commonbrain.core.db.database import Conn
from commonbrain.core.rules import limits
from commonbrain.core.rules.refusal import Refusal

_BODY_BYTES = 16 * limits.KIB
_METHODS = ["client_secret_post", "client_secret_basic", "none"]

_Handler = Callable[[Request], Awaitable[Response]]


def _issuer(request: Request) -> str:
    return http.public_url(request.app.state.hub.settings, request)


async def _describe_resource(request: Request) -> Response:
    path = request.path_params["path"]
    if path not in RESOURCES:
        raise HTTPException(404)
    issuer = _issuer(request)
    return JSONResponse(
        {
            "resource": issuer + path,
            "resource_name": "Commonbrain",
            "authorization_servers": [issuer],
            "bearer_methods_supported": ["header"],
        }
    )


async def _describe_server(request: Request) -> Response:
    issuer = _issuer(request)
    return JSONResponse(
        {
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/oauth/authorize",
            "token_endpoint": f"{issuer}/oauth/token",
            "registration_endpoint": f"{issuer}/oauth/register",
            "revocation_endpoint": f"{issuer}/oauth/revoke",
            "response_types_supported": ["code"],
            "grant_types_supported": clients.WITH_REFRESH,
            "client_id_metadata_document_supported": request.app.state.hub.settings.oauth_client_documents,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": _METHODS,
            "revocation_endpoint_auth_methods_supported": _METHODS,
            "authorization_response_iss_parameter_supported": True,
        }
    )


async def _authorize(request: Request) -> Response:
    """Sends the browser to the panel's consent page, by way of signing in if need be."""
    visit = Visit(request.app.state.hub, request)
    return await entrance.lead_to(visit, f"{visit.root('connect')}?{visit.here.partition('?')[2]}")


def _key_behind(conn: Conn, token: str) -> str | None:
    """Gives the id of the agent's key that a token is or stands for, or None."""
    stored = tokens.find(conn, token)
    if stored:
        return stored.key_id
    try:
        who = callers.by_key(conn, token)
    except Refusal:
        return None
    return None if who.who.human else who.key_id


async def _revoke(request: Request) -> Response:
    """Revokes a token's whole family for whoever holds it. An unknown one is no error (RFC 7009)."""
    hub: Hub = request.app.state.hub
    form = parse_qs((await http.body(request, _BODY_BYTES)).decode(errors="replace"))
    if "token" not in form:
        return JSONResponse({"error": "invalid_request"}, 400)
    key_id = await hub.run(lambda conn: _key_behind(conn, form["token"][0]))
    if key_id:
        await give_up(hub, key_id, GiveUpKey())
    return Response()


def _with_default_grant_types(body: bytes) -> bytes:
    """Gives a registration that names no grant type only the code (RFC 7591). The library would add refreshing."""
    try:
        return to_json({"grant_types": ["authorization_code"], **from_json(body)})
    except (ValueError, TypeError):
        return body


def _without_scope(body: bytes) -> bytes:
    """Drops a form's scope. Scopes mean nothing here, and the library would refuse a refresh that names one."""
    return b"&".join(field for field in body.split(b"&") if not field.startswith(b"scope="))


def _amending(amend: Callable[[bytes], bytes], handle: _Handler) -> _Handler:
    """Makes an endpoint that hands the library a request with its body amended."""

    async def endpoint(request: Request) -> Response:
        body = amend(await http.body(request, _BODY_BYTES))

        async def receive() -> Message:
            return {"type": "http.request", "body": body}

        return await handle(Request(request.scope, receive))

    return endpoint


def add_routes(app: FastAPI, hub: Hub) -> None:
    """Adds the OAuth routes: discovery, registration, authorization, tokens and revocation."""
    # It has only the part of the library's protocol that these two handlers use.
    provider: Any = Provider(hub)
    register = RegistrationHandler(provider, ClientRegistrationOptions(enabled=True)).handle
    exchange = TokenHandler(provider, ClientAuthenticator(provider)).handle
    app.router.routes += [
        Route("/.well-known/oauth-protected-resource{path:path}", _describe_resource),
        Route("/.well-known/oauth-authorization-server", _describe_server),
        Route("/oauth/register", _amending(_with_default_grant_types, register), methods=["POST"]),
        Route("/oauth/authorize", _authorize),
        Route("/oauth/token", _amending(_without_scope, exchange), methods=["POST"]),
        Route("/oauth/revoke", _revoke, methods=["POST"]),
    ]
