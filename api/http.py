"""Reads keys and bodies from HTTP requests, and turns answers into responses."""

import asyncio
import io
from collections.abc import AsyncGenerator, Mapping
from urllib.parse import quote

from pydantic_core import from_json, to_json
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from api.limits import shares
from commonbrain.core.rules import json_size, limits
from commonbrain.core.rules.refusal import Refusal
from commonbrain.settings import Settings

_FORM_PART_BYTES = 32 * limits.KIB
_FORM_SECONDS = 3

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
    """Gives the key that a request carries.

    `in_query` is for the event streams, whose clients often cannot set a header.
    """
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        key = request.headers.get("x-brain-key", "")
    if not key and in_query:
        key = request.query_params.get("key", "")
    return key.strip() or None


def base_url(request: Request) -> str:
    """Gives the server's address as the client wrote it."""
    host = request.headers.get("host", "localhost")
    return f"{request.scope['scheme']}://{host}{request.scope.get('root_path', '')}"


def public_url(settings: Settings, request: Request) -> str:
    return settings.public_url or base_url(request)


def challenge(settings: Settings, request: Request, response: Response) -> Response:
    """Makes a 401 say where a client learns to get a token (RFC 9728)."""
    if response.status_code != 401:
        return response
    metadata_url = f"{public_url(settings, request)}/.well-known/oauth-protected-resource"
    path = request.scope["path"].rstrip("/")
    if path in ("/mcp", "/sse"):
        metadata_url += path
    if key_of(request):
        response.headers["www-authenticate"] += ', error="invalid_token"'
    quoted = quote(metadata_url, safe=":/[]%")
    response.headers["www-authenticate"] += f', resource_metadata="{quoted}"'
    return response


def too_large(limit: int) -> Refusal:
    return Refusal("TOO_LARGE", f"The request is over {limits.size_name(limit)}.", limit=limit)


def check_length(request: Request, limit: int) -> None:
    """Refuses a request that announces a body of more than `limit` bytes."""
    if int(request.headers.get("content-length") or 0) > limit:
        raise too_large(limit)


async def body(request: Request, limit: int = limits.REQUEST_BYTES) -> bytes:
    """Reads a request's body, and refuses one of more than `limit` bytes."""
    check_length(request, limit)
    # Unlike a bytearray, it gives its bytes without copying them, which for an upload would stop the event loop.
    received = io.BytesIO()
    try:
        async for chunk in request.stream():
            received.write(chunk)
            if received.tell() > limit:
                raise too_large(limit)
    except ClientDisconnect:
        raise Refusal("INVALID", "The request was cut off.") from None
    return received.getvalue()


async def file(request: Request, limit: int) -> tuple[bytes, dict[str, object]]:
    """Reads an upload: the body itself, or a form's one file with its `name` and the other fields."""
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return await body(request, limit), {}
    parser = MultiPartParser(request.headers, _form_parts(request, limit), max_files=1, max_fields=20)
    try:
        form = await parser.parse()
        [upload] = [value for value in form.values() if isinstance(value, UploadFile)]
    except (MultiPartException, ValueError):
        raise Refusal("INVALID", "The form must be well formed, and hold one file.") from None
    data = await upload.read()
    await form.close()
    if len(data) > limit:
        raise too_large(limit)
    fields = {name: value for name, value in form.items() if value and value is not upload}
    return data, {"name": upload.filename, **fields}


async def _form_parts(request: Request, file_limit: int) -> AsyncGenerator[bytes]:
    """Gives a form in small parts, and lets other requests run after each.

    The parser runs on the event loop, and is slow on some input.
    """
    try:
        form = await body(request, file_limit + 64 * limits.KIB)
    except Refusal as refusal:
        if refusal.status == "TOO_LARGE":
            raise too_large(file_limit) from None
        raise
    for start in range(0, len(form), _FORM_PART_BYTES):
        yield form[start : start + _FORM_PART_BYTES]
        await asyncio.sleep(0)
        if shares.ticket().spent > _FORM_SECONDS:
            error = "The form takes too long to read. Send the file itself as the body."
            raise Refusal("TOO_LARGE", error)


def json_object(sent: bytes, most_values: int) -> dict[str, object]:
    """Parses a body that must be one JSON object of at most so many values."""
    data = sent.removeprefix(b"\xef\xbb\xbf")
    json_size.check(data, most_values)
    try:
        value = from_json(data or b"{}", allow_inf_nan=False)
    except ValueError as error:
        raise Refusal("INVALID", f"The body is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise Refusal("INVALID", "The body must be one JSON object.")
    return value


def _status_code(answer: Mapping[str, object]) -> int:
    status, code = answer.get("status"), answer.get("code")
    if status == "ERROR" and isinstance(code, int):
        return code
    return STATUS_CODES.get(str(status), 200)


def respond(answer: Mapping[str, object]) -> Response:
    """Gives an answer as JSON, with the status code and the headers that it calls for."""
    code = _status_code(answer)
    headers = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
    etag = answer.get("new_etag") or answer.get("etag")
    if etag:
        headers["etag"] = f'"{etag}"'
    if "retry_after" in answer:
        headers["retry-after"] = str(answer["retry_after"])
    if code == 401:
        headers["www-authenticate"] = 'Bearer realm="commonbrain"'
    return Response(to_json(answer), code, headers, "application/json")
