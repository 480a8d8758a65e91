"""What every HTTP surface shares: where a key comes from, how much may be sent, and how a result is answered."""

from collections.abc import AsyncGenerator
from typing import Any
from urllib.parse import quote

from pydantic_core import from_json, to_json
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from brain.rules import limits
from brain.rules.refusal import Refusal, Result
from brain.settings import Settings

STATUS_CODES = {
    "PENDING_APPROVAL": 202,
    "INVALID": 400,
    "AMBIGUOUS": 400,
    "UNAUTHENTICATED": 401,
    "FORBIDDEN": 403,
    "NOT_FOUND": 404,
    "CONFLICT": 409,
    "TOO_LARGE": 413,
    "SECRET_DETECTED": 422,
    "RATE_LIMITED": 429,
    "ERROR": 500,
    "UNAVAILABLE": 503,
    "UNCONFIRMED": 504,
}


def key_of(request: Request, *, in_query: bool = False) -> str | None:
    """`in_query` is for the event streams, whose clients often cannot set a header."""
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    key = bearer if scheme.lower() == "bearer" else request.headers.get("x-brain-key")
    return (key or (request.query_params.get("key", "") if in_query else "")).strip() or None


def base_url(request: Request) -> str:
    return f"{request.scope['scheme']}://{request.headers.get('host', 'localhost')}{request.scope.get('root_path', '')}"


def public_url(settings: Settings, request: Request) -> str:
    return settings.public_url or base_url(request)


def challenge(settings: Settings, request: Request, response: Response) -> Response:
    """A 401 says where a client learns to get a token (RFC 9728)."""
    if response.status_code == 401:
        path = request.scope["path"].rstrip("/")
        where = (
            f"{public_url(settings, request)}/.well-known/oauth-protected-resource{path * (path in ('/mcp', '/sse'))}"
        )
        invalid = ', error="invalid_token"' * bool(key_of(request))
        response.headers["www-authenticate"] += f'{invalid}, resource_metadata="{quote(where, safe=":/[]%")}"'
    return response


def too_large(limit: int) -> Refusal:
    return Refusal("TOO_LARGE", f"The request is over {limits.size_name(limit)}.", limit=limit)


def check_length(request: Request, limit: int) -> None:
    if int(request.headers.get("content-length") or 0) > limit:
        raise too_large(limit)


async def body(request: Request, limit: int = limits.REQUEST_BYTES) -> bytes:
    check_length(request, limit)
    received = bytearray()
    try:
        async for chunk in request.stream():
            received += chunk
            if len(received) > limit:
                raise too_large(limit)
    except ClientDisconnect:
        raise Refusal("INVALID", "The request was cut off.") from None
    return bytes(received)


async def file(request: Request, limit: int) -> tuple[bytes, dict[str, Any]]:
    """The body; or the one file of a form, with its `name` and the form's other fields."""
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return await body(request, limit), {}

    async def stream() -> AsyncGenerator[bytes]:
        try:
            yield await body(request, limit + 64 * limits.KIB)
        except Refusal as refusal:
            raise too_large(limit) if refusal.status == "TOO_LARGE" else refusal from None

    try:
        form = await MultiPartParser(request.headers, stream(), max_files=1, max_fields=20).parse()
        [upload] = [each for each in form.values() if isinstance(each, UploadFile)]
    except (MultiPartException, ValueError):
        raise Refusal("INVALID", "The form must be well formed, and hold one file.") from None
    data = await upload.read()
    await form.close()
    if len(data) > limit:
        raise too_large(limit)
    return data, {"name": upload.filename} | {name: each for name, each in form.items() if each and each is not upload}


async def json_object(request: Request) -> dict[str, Any]:
    data = (await body(request)).removeprefix(b"\xef\xbb\xbf")
    try:
        value = from_json(data or b"{}", allow_inf_nan=False)
    except ValueError as error:
        raise Refusal("INVALID", f"The body is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise Refusal("INVALID", "The body must be one JSON object.")
    return value


def respond(result: Result) -> Response:
    status = result.get("status", "ok")
    code = result.get("code", 500) if status == "ERROR" else STATUS_CODES.get(status, 200)
    headers = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
    if etag := result.get("new_etag") or result.get("etag"):
        headers["etag"] = f'"{etag}"'
    if "retry_after" in result:
        headers["retry-after"] = str(result["retry_after"])
    if code == 401:
        headers["www-authenticate"] = 'Bearer realm="commonbrain"'
    return Response(to_json(result), code, headers, "application/json")
