"""The session cookie, and the token that proves that a request came from the console's own page."""

import hmac

from fastapi import Request, Response

from connectors.access.sessions import start_session
from nextlook.runtime import Runtime
from records.errors import ForbiddenError

CSRF_HEADER = "X-CSRF-Token"
SAFE_METHODS = ("GET", "HEAD")


def session_secret(request: Request, runtime: Runtime) -> str | None:
    """The cookie's value. Only the page can know the CSRF token, so a request that changes anything must bring it."""
    secret = request.cookies.get(_name(request, runtime))
    if secret and request.method not in SAFE_METHODS:
        sent = request.headers.get(CSRF_HEADER, "")
        if not hmac.compare_digest(sent.encode(), csrf_token(secret).encode()):
            raise ForbiddenError(f"the {CSRF_HEADER} header is missing or out of date: reload the page")
    return secret


def csrf_token(secret: str) -> str:
    return hmac.new(secret.encode(), b"csrf", "sha256").hexdigest()


def sign_in(request: Request, response: Response, runtime: Runtime, name: str, *, sets_password: bool = False) -> str:
    """Start a session, put it in the answer's cookie, and return its secret."""
    hours = runtime.settings.console.session_hours
    secret = start_session(runtime.store, name, hours, sets_password=sets_password)
    _set(request, response, runtime, secret, int(hours * 3600))
    return secret


def forget(request: Request, response: Response, runtime: Runtime) -> None:
    _set(request, response, runtime, "", 0)


def is_secure(runtime: Runtime) -> bool:
    return runtime.settings.server.console_url.startswith("https:")


def _set(request: Request, response: Response, runtime: Runtime, value: str, seconds: int) -> None:
    name = _name(request, runtime)
    response.set_cookie(name, value, seconds, secure=is_secure(runtime), httponly=True, samesite="strict")


def _name(request: Request, runtime: Runtime) -> str:
    """Browsers share cookies between the ports of a host, so a demo beside a real service needs a name of its own."""
    return f"{'__Host-' if is_secure(runtime) else ''}nextlook{request.url.port or ''}"
