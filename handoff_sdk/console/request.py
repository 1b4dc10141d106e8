"""One request to the console: who is asking, what they sent, and the ways to answer."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from handoff_sdk.client.sync import HandoffClient
from handoff_sdk.console.rendering import CONFIRMATIONS, TEMPLATES, WARNINGS, without_commands
from handoff_sdk.core.records import User
from handoff_sdk.errors import Forbidden, HandoffError, InvalidInput, NotFound, SpendRefused, WrongState
from handoff_sdk.service.local import Service
from handoff_sdk.service.principal import Principal, Role

COOKIE = "handoff_console"


_STATUS = {Forbidden: 403, NotFound: 404, InvalidInput: 400, WrongState: 409, SpendRefused: 409}


def status_of(error: HandoffError) -> int:
    if error.code == "too_many_attempts":
        return 429
    return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 503)


def root_of(client: HandoffClient) -> str:
    """The path under which the pages stand, so that the links in alerts reach them."""
    return urlsplit(client.settings.console_url or "").path.rstrip("/")


@dataclass
class ConsoleRequest:
    #: For settings and sessions. Pages read and act through `service`.
    client: HandoffClient
    http: Request
    form: QueryParams
    user: User | None = None

    @cached_property
    def token(self) -> str:
        """Before sign-in this names no session, and only anchors the form's CSRF token."""
        return self.http.cookies.get(COOKIE) or secrets.token_urlsafe(32)

    @property
    def csrf(self) -> str:
        return hmac.new(self.token.encode(), b"csrf", hashlib.sha256).hexdigest()

    @cached_property
    def service(self) -> Service:
        if self.user is None:
            raise Forbidden("Sign in first.")
        return self.client._service.acting_as(Principal.user(self.user))

    @property
    def is_post(self) -> bool:
        return self.http.method == "POST"

    def may(self, role: Role) -> bool:
        return self.user is not None and self.service.principal.may(role)

    def query(self, name: str) -> str | None:
        return self.http.query_params.get(name) or None

    def field(self, name: str) -> str:
        return self.form.get(name, "").replace("\r\n", "\n").strip()

    def forget(self, *names: str) -> None:
        """Have the page show these fields as they now stand, and not as they were sent."""
        self.form = QueryParams([item for item in self.form.multi_items() if item[0] not in names])

    def url(self, path: str, **query: object) -> str:
        given = {name: value for name, value in query.items() if value is not None}
        return root_of(self.client) + path + (f"?{urlencode(given)}" if given else "")

    def redirect(self, path: str, **query: object) -> Response:
        return RedirectResponse(self.url(path, **query), 303)

    def page(self, template: str, *, error: HandoffError | None = None, **values: object) -> Response:
        html = TEMPLATES.get_template(f"{template}.html").render(
            request=self,
            url=self.url,
            now=self.client.clock(),
            problem=error and without_commands(error.message),
            warning=None if error else WARNINGS.get(self.query("done") or ""),
            confirmation=None if error else CONFIRMATIONS.get(self.query("done") or ""),
            **values,
        )
        return HTMLResponse(html, status_of(error) if error else 200)

    def set_cookie(self, response: Response, value: str, name: str = COOKIE) -> Response:
        # Behind a proxy that ends TLS, only the settings know that the browser speaks https.
        public = urlsplit(self.client.settings.console_url or "")
        here = self.http.url
        secure = here.scheme == "https" or (public.scheme, public.hostname) == ("https", here.hostname)
        # Lax, so that a link in an alert arrives signed in.
        response.set_cookie(name, value, path=self.url("/"), secure=secure, httponly=True, samesite="lax")
        return response
