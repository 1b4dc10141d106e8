"""Signing in and out."""

import re

from starlette.responses import Response

from handoff_sdk.console.visit import Visit
from handoff_sdk.errors import InvalidInput

# Browsers read "//" and "/\" as the start of another host.
_OUR_PATH = re.compile(r"/(?!/)[\w/%.?=&+~-]*", re.ASCII)


def sign_in(visit: Visit) -> Response:
    wanted = visit.asked("next") or "/"
    wanted = wanted if _OUR_PATH.fullmatch(wanted) else "/"
    refusal = None
    if visit.is_post:
        try:
            token = visit.client.users.sign_in(visit.typed("name"), visit.form.get("password", ""))
        except InvalidInput as error:
            refusal = error
        else:
            visit.client.users.sign_out(visit.token)
            return visit.set_cookie(visit.redirect(wanted), token)
    elif visit.user:
        return visit.redirect(wanted)
    page = visit.page("sign_in", error=refusal, wanted=wanted, has_users=bool(visit.client.users.all()))
    return visit.set_cookie(page, visit.token)


def sign_out(visit: Visit) -> Response:
    visit.client.users.sign_out(visit.token)
    return visit.redirect("/sign-in", done="signed_out")
