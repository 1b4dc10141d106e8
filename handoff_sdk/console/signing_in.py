"""Signing in and out."""

import re

from starlette.responses import Response

from handoff_sdk.console.request import ConsoleRequest
from handoff_sdk.errors import InvalidInput

# Browsers read "//" and "/\" as the start of another host.
_OUR_PATH = re.compile(r"/(?!/)[\w/%.?=&+~-]*", re.ASCII)


def sign_in(request: ConsoleRequest) -> Response:
    wanted = request.query("next") or "/"
    wanted = wanted if _OUR_PATH.fullmatch(wanted) else "/"
    refusal = None
    if request.is_post:
        try:
            token = request.client.users.sign_in(request.field("name"), request.form.get("password", ""))
        except InvalidInput as error:
            refusal = error
        else:
            request.client.users.sign_out(request.token)
            return request.set_cookie(request.redirect(wanted), token)
    elif request.user:
        return request.redirect(wanted)
    page = request.page("sign_in", error=refusal, wanted=wanted, has_users=bool(request.client.users.all()))
    return request.set_cookie(page, request.token)


def sign_out(request: ConsoleRequest) -> Response:
    request.client.users.sign_out(request.token)
    return request.redirect("/sign-in", done="signed_out")
