"""Clients that register themselves. Anyone may, so a registration gives nothing until a person consents."""

import re

from mcp.server.auth.provider import RegistrationError
from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyUrl

from api.oauth import signing
from brain.rules import ids, secrets
from brain.settings import Settings

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_ADDRESS_CHARS = 1000


def is_remote(address: AnyUrl) -> bool:
    """Whether the answer goes to a website, and not to a program on the person's own device."""
    return address.scheme == "https" and address.host not in _LOOPBACK


def _is_loopback(address: AnyUrl) -> bool:
    return address.scheme == "http" and address.host in _LOOPBACK


def _is_allowed(address: AnyUrl) -> bool:
    """No app's own scheme: some hand an address to a browser, so nobody could be told where their answer goes."""
    plain = not ("#" in str(address) or address.username or address.password)
    return plain and (address.scheme == "https" or _is_loopback(address))


class Client(OAuthClientInformationFull):
    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """A program on the person's device takes whatever port is free (RFC 8252)."""

        def portless(address: AnyUrl) -> str:
            return re.sub(r"^(http://[^/@]*?):\d+/", r"\1/", str(address))

        if (
            redirect_uri
            and _is_loopback(redirect_uri)
            and portless(redirect_uri) in map(portless, self.redirect_uris or ())
        ):
            return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


def register(settings: Settings, client: OAuthClientInformationFull) -> None:
    """Fills in the answer. The id holds all that is kept, and the secret follows from the id."""
    # A client that offers several may use those that are kept (RFC 7591, 3.2.1).
    client.redirect_uris = addresses = list(filter(_is_allowed, client.redirect_uris or ()))
    if not addresses:
        raise RegistrationError(
            "invalid_redirect_uri", "A redirect address is HTTPS, or HTTP on loopback, with no user and no fragment."
        )
    if sum(len(str(each)) for each in addresses) > _ADDRESS_CHARS:
        raise RegistrationError("invalid_redirect_uri", f"The redirect addresses are over {_ADDRESS_CHARS} characters.")
    printable = "".join(filter(str.isprintable, " ".join((client.client_name or "").split())))
    client.client_name = secrets.redact(printable[:200])[0][:40].strip() or "An app"
    client.grant_types = ["authorization_code"]
    kept = [client.client_name, addresses, client.token_endpoint_auth_method, ids.random_word(12)]
    client.client_id = signing.sign(settings, "client", kept)
    client.client_secret = client.client_secret and signing.mark(settings, "secret", client.client_id)


def find(settings: Settings, client_id: str) -> Client | None:
    if not (kept := signing.verified(settings, "client", client_id)):
        return None
    name, addresses, method, _ = kept
    return Client(
        client_id=client_id,
        client_secret=None if method == "none" else signing.mark(settings, "secret", client_id),
        client_name=name,
        # Parsed as a request's is, which gives an address with no path its slash.
        redirect_uris=[AnyUrl(each) for each in addresses],
        token_endpoint_auth_method=method,
    )
