"""Reading what a user's own check returned."""

import json
from typing import Any, cast, get_args

from handoff_sdk.core.records import CheckResult, Verdict
from handoff_sdk.core.text import one_line, storable

_REASONS = {
    "pass": "The work is as asked.",
    "fail": "The work does not meet this condition: {}",
    "unsure": "A person must check this condition: {}",
}
_MAX_VALUES_CHARS = 100_000


class NotAVerdict(Exception):
    """A custom check returned something other than a verdict or (verdict, reason[, values])."""


def custom_result(returned: object, condition: str) -> CheckResult:
    if isinstance(returned, CheckResult):
        returned = (returned.verdict, returned.reason, returned.values)
    values: dict[Any, Any]
    match returned if isinstance(returned, tuple | list) else (returned, ""):
        case (verdict, str(reason)):
            values = {}
        case (verdict, str(reason), dict(values)):
            pass
        case _:
            raise NotAVerdict
    if isinstance(verdict, bool):
        verdict = "pass" if verdict else "fail"
    # Whatever the store could not hold must be found now, while it can still be called unsure.
    encoded = json.dumps(values, allow_nan=False, ensure_ascii=False)
    fits = len(encoded) <= _MAX_VALUES_CHARS and storable(encoded) == encoded and "\\u0000" not in encoded
    if verdict not in get_args(Verdict) or not fits:
        raise NotAVerdict
    reason = one_line(reason) or _REASONS[verdict].format(condition)
    return CheckResult(
        type="custom", verdict=cast(Verdict, verdict), reason=reason, values=json.loads(encoded)
    )
