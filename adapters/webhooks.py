"""Sending a notification, signed as Standard Webhooks describes or worded for a Slack-compatible channel."""

import base64
import html
import json
import secrets
from datetime import UTC, datetime
from typing import Any

from standardwebhooks.webhooks import Webhook

from brain.rules.deciding import KINDS


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def _chat_text(payload: dict[str, Any]) -> str:
    data = payload["data"]
    verb = "still waits" if payload["type"] == "proposal.reminder" else "waits"
    line = (
        f"{data['project']}: {data['author']} proposed {KINDS[data['kind']]} in {data['space']}. "
        f"It {verb} for {', '.join(data['approvers']) or 'an approver'}: {data['url']}"
    )
    return html.escape(line, quote=False)


async def send(url: str, format: str, secret: str, message_id: str, payload: dict[str, Any]) -> str | None:
    """Why it was not delivered, or None if it was. The reason never holds the address, which may be a credential."""
    import httpx2

    body = json.dumps({"text": _chat_text(payload)} if format == "slack" else payload).encode()
    now = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }
    try:
        async with (
            httpx2.AsyncClient(timeout=15) as client,
            client.stream("POST", url, content=body, headers=headers) as reply,
        ):
            return None if reply.is_success else f"HTTP {reply.status_code}"
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        return type(error).__name__
