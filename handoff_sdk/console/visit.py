"""One request to the console: who is asking, what they sent, and the ways to answer."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from handoff_sdk.client.sync import HandoffClient
from handoff_sdk.console.rendering import CONFIRMATIONS, TEMPLATES
from handoff_sdk.core.records import ROLES, Role, User
from handoff_sdk.errors import HandoffError, InvalidInput, NotFound, SpendRefused, WrongState

COOKIE = "handoff_console"


class Forbidden(HandoffError):
    code = "forbidden"


_STATUS = {Forbidden: 403, NotFound: 404, InvalidInput: 400, WrongState: 409, SpendRefused: 409}


def status_of(error: HandoffError) -> int:
    if error.code == "too_many_attempts":
        return 429
    return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 503)


def root_of(client: HandoffClient) -> str:
    """The path under which the pages stand, so that the links in alerts reach them."""
    return urlsplit(client.settings.console_url or "").path.rstrip("/")


@dataclass
class Visit:
    client: HandoffClient
    request: Request
    form: QueryParams = field(default_factory=QueryParams)
    user: User | None = None

    @cached_property
    def token(self) -> str:
        """Before sign-in this names no session, and only anchors the form's CSRF token."""
        return self.request.cookies.get(COOKIE) or secrets.token_urlsafe(32)

    @property
    def csrf(self) -> str:
        return hmac.new(self.token.encode(), b"csrf", hashlib.sha256).hexdigest()

    @property
    def by(self) -> str:
        if self.user is None:
            raise Forbidden("Sign in first.")
        return self.user.name

    @property
    def is_post(self) -> bool:
        return self.request.method == "POST"

    def may(self, role: Role) -> bool:
        return self.user is not None and ROLES.index(self.user.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise Forbidden(f"Only the {role} role can do that. Nothing was changed.")

    def asked(self, name: str) -> str | None:
        return self.request.query_params.get(name) or None

    def typed(self, name: str) -> str:
        return self.form.get(name, "").replace("\r\n", "\n").strip()

    def url(self, path: str, **query: object) -> str:
        given = {name: value for name, value in query.items() if value is not None}
        return root_of(self.client) + path + (f"?{urlencode(given)}" if given else "")

    def redirect(self, path: str, **query: object) -> Response:
        return RedirectResponse(self.url(path, **query), 303)

    def page(self, template: str, *, error: HandoffError | None = None, **values: object) -> Response:
        html = TEMPLATES.get_template(f"{template}.html").render(
            visit=self,
            url=self.url,
            now=self.client.clock(),
            problem=error and error.message,
            confirmation=None if error else CONFIRMATIONS.get(self.asked("done") or ""),
            **values,
        )
        return HTMLResponse(html, status_of(error) if error else 200)

    def set_cookie(self, response: Response, token: str) -> Response:
        # Behind a proxy that ends TLS, only the settings know that the browser speaks https.
        public = urlsplit(self.client.settings.console_url or "")
        here = self.request.url
        secure = here.scheme == "https" or (public.scheme, public.hostname) == ("https", here.hostname)
        # Lax, so that a link in an alert arrives signed in.
        response.set_cookie(COOKIE, token, path=self.url("/"), secure=secure, httponly=True, samesite="lax")
        return response
