"""Who may reach the portal, and who may change the atlas through it."""

import ipaddress
import secrets
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_NO_TOKEN = "This portal needs its token. Open the link that “oddstar serve” printed when it last started."
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; object-src 'none'"


@dataclass(frozen=True)
class Access:
    """The portal's rules of access."""

    host: str = "127.0.0.1"
    """The address that the server listens on."""
    read_only: bool = False
    share_work: bool = False
    """Whether a public portal shows the owner's groups, labels and notes."""
    public_names: tuple[str, ...] = ()
    """Host names under which a proxy or the network offers the portal."""
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    embedded: bool = False
    """Shown in a notebook's frame. Any site could frame it too, so it is never public."""

    @property
    def public(self) -> bool:
        """Whether anyone may read. Otherwise every question needs the token."""
        return self.read_only and not self.embedded

    @property
    def hides_work(self) -> bool:
        return self.public and not self.share_work

    def is_owner(self, headers: Headers) -> bool:
        """Whether a request has the token.

        It is no cookie, which a browser would send to every port of the host. The page uses a header of its
        own, since a proxy that asks for a login needs ``Authorization`` for itself.
        """
        given = headers.get("x-oddstar-token") or headers.get("authorization", "").removeprefix("Bearer ")
        return not self.public and secrets.compare_digest(given.encode(), self.token.encode())

    def refusal(self, headers: Headers) -> str | None:
        """Why a request is refused: another site must not get in by its DNS name or from its own page."""
        host, origin = headers.get("host", ""), headers.get("origin")
        advice = "If that name is yours, start the portal with --allow-host NAME."
        if not self._answers_to(_host_name(f"//{host}")):
            return f"This portal does not answer to the host {host!r}. {advice}"
        if (
            origin is not None
            and origin.partition("://")[2] != host
            and not self._is_public(_host_name(origin))
        ):
            return f"This portal takes no requests from the site {origin!r}. {advice}"
        return None

    def _is_public(self, name: str) -> bool:
        return name in map(str.lower, self.public_names)

    def _answers_to(self, name: str) -> bool:
        if _is_loopback(name) or self._is_public(name):
            return True
        own_names = (self.host.lower(), socket.gethostname().lower())
        return not _is_loopback(self.host) and (name in own_names or _address(name) is not None)


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"


@dataclass(frozen=True)
class AccessMiddleware:
    """Refuses other sites and those without the token, and has browsers load nothing from elsewhere."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                framing = "" if self.access.embedded else "; frame-ancestors 'none'"
                headers["content-security-policy"] = _POLICY + framing
                headers["x-content-type-options"] = "nosniff"
                headers["referrer-policy"] = "same-origin"
                headers["cache-control"] = "no-cache"
            await send(message)

        respond = (scope["type"] == "http" and self._refusal(scope)) or self.app
        await respond(scope, receive, send_with_policy)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if reason := self.access.refusal(headers):
            return JSONResponse({"detail": reason}, 403)
        # The page's own files, which hold nothing of the atlas, lie in the top folder.
        is_page = scope["path"].count("/") == 1
        if is_page or self.access.public or self.access.is_owner(headers):
            return None
        return JSONResponse({"detail": _NO_TOKEN}, 401, {"www-authenticate": "Bearer"})
