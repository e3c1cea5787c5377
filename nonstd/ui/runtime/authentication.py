"""Token authentication: a browser exchanges the token in the server's link for a signed cookie.

The cookie's value is the browser id, which selects the browser's workspace. It is a credential.
"""

import hmac
import os
import secrets
import threading
import webbrowser
from importlib.resources import files
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_TOKEN_PARAMETER = "token"
_COOKIE_MAX_AGE_SECONDS = 365 * 24 * 3600  # a restart changes the signing key and invalidates it
_PUBLIC_PATH = "/_stcore/health"
_SECURITY_HEADERS = {
    "x-frame-options": "DENY",
    "content-security-policy": "frame-ancestors 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
# Excludes confusable characters, since students may copy the token from a projector.
_TOKEN_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"
_TOKEN_LENGTH = 16
_SIGNING_KEY = secrets.token_bytes()

_recovery_tokens: dict[str, str] = {}  # by the browser id that the token restores


class AuthenticationMiddleware:
    """Rejects requests with an unknown Host, a foreign Origin or no valid cookie."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        hosts = st.get_option("server.allowedHosts")
        self._host_filter = TrustedHostMiddleware(self._authenticate, hosts, www_redirect=False)
        self._token = os.environ.get("NONSTD_TOKEN") or _generate_token()
        # Single-use, because other users of the machine can read the browser's command line.
        self._launch_token: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_SECURITY_HEADERS)
                if "/media/" in scope["path"]:
                    headers["cache-control"] = "no-store"
            await send(message)
            if message["type"] == "lifespan.startup.complete":
                self._announce_link()

        app = self.app if scope["type"] == "lifespan" else self._host_filter
        await app(scope, receive, send_with_headers)

    async def _authenticate(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        is_authenticated = _has_valid_signature(read_browser_id(request))
        handler = self.app
        if scope["type"] == "websocket":
            # Cookies ignore ports, and Streamlit trusts any origin on localhost. It would also
            # look up this machine's public address to check a foreign origin.
            origin = request.headers.get("origin")
            if not is_authenticated or (origin and urlsplit(origin).netloc != request.url.netloc):
                handler = WebSocketClose()
        elif _TOKEN_PARAMETER in request.query_params:
            token = request.query_params[_TOKEN_PARAMETER].strip()
            if recovered_id := _redeem_recovery_token(token):
                handler = _redirect_without_token(request, recovered_id)
            elif is_authenticated:
                handler = _redirect_without_token(request, None)
            elif self._verify_token(token):
                handler = _redirect_without_token(request, _sign_value(secrets.token_urlsafe(24)))
            else:
                handler = _build_forbidden_response()
        elif not is_authenticated and scope["path"] != _PUBLIC_PATH:
            handler = _build_forbidden_response()
        await handler(scope, receive, send)

    def _verify_token(self, token: str) -> bool:
        if self._launch_token and _compare_secrets(token, self._launch_token):
            self._launch_token = None
            return True
        return _compare_secrets(token, self._token)

    def _announce_link(self) -> None:
        print("nonstd is running. Open this link, which holds its secret:")
        print(f"\n  {_build_link(self._token)}\n", flush=True)
        if os.environ.get("NONSTD_BROWSER"):
            self._launch_token = _generate_token()
            link = _build_link(self._launch_token)
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()


def get_browser_id() -> str:
    """Return the running script's browser id. Under AppTest, which has no cookies, it is random."""
    cookie = st.context.cookies.get(_get_cookie_name())
    if isinstance(cookie, str) and cookie:
        return cookie
    return st.session_state.setdefault("_browser_id", secrets.token_urlsafe(32))


def read_browser_id(request: HTTPConnection) -> str:
    """Return the request's cookie value, unverified, or "" if it has none."""
    return request.cookies.get(_get_cookie_name(), "")


def get_recovery_link(browser_id: str) -> str:
    """Return a single-use link that sets a browser's cookie to `browser_id`."""
    return _build_link(_recovery_tokens.setdefault(browser_id, _generate_token()))


def has_recovery_link(browser_id: str) -> bool:
    return browser_id in _recovery_tokens


def revoke_recovery_link(browser_id: str) -> None:
    _recovery_tokens.pop(browser_id, None)


def _redeem_recovery_token(token: str) -> str | None:
    """Invalidate a recovery token and return its browser id, or None if `token` is unknown."""
    for browser_id, expected_token in list(_recovery_tokens.items()):
        if _compare_secrets(token, expected_token):
            revoke_recovery_link(browser_id)
            return browser_id
    return None


def _redirect_without_token(request: HTTPConnection, cookie: str | None) -> Response:
    """Set `cookie`, if any, and remove the token from the URL, which the user may share."""
    url = request.url.remove_query_params(_TOKEN_PARAMETER)
    response = RedirectResponse("/" + url.path.lstrip("/\\") + (url.query and f"?{url.query}"), 303)
    if cookie:
        response.set_cookie(
            _get_cookie_name(), cookie, _COOKIE_MAX_AGE_SECONDS, httponly=True, samesite="lax"
        )
    return response


def _build_forbidden_response() -> Response:
    page = files("nonstd.ui.runtime").joinpath("forbidden.html").read_text(encoding="utf-8")
    return HTMLResponse(page, 403, {"cache-control": "no-store"})


def _build_link(token: str) -> str:
    host = os.environ.get("NONSTD_SERVED") or st.get_option("server.allowedHosts")[0]
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    port, base_path = st.get_option("server.port"), st.get_option("server.baseUrlPath").strip("/")
    return f"{scheme}://{host}:{port}/{base_path}?{_TOKEN_PARAMETER}={token}"


def _get_cookie_name() -> str:
    # Cookies ignore ports, so two servers on one host need different names.
    return f"nonstd_{st.get_option('server.port')}"


def _generate_token() -> str:
    return "".join(secrets.choice(_TOKEN_ALPHABET) for _ in range(_TOKEN_LENGTH))


def _sign_value(value: str) -> str:
    return f"{value}.{hmac.digest(_SIGNING_KEY, value.encode(), 'sha256').hex()}"


def _has_valid_signature(cookie: str) -> bool:
    return _compare_secrets(cookie, _sign_value(cookie.partition(".")[0]))


def _compare_secrets(actual: str, expected: str) -> bool:
    """Compare in constant time. `compare_digest` rejects non-ASCII strings, hence the encoding."""
    return hmac.compare_digest(actual.encode(), expected.encode())
