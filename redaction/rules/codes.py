"""Short codes that open a door or finish a login."""

import re

from .._rule import Match, Rule, after, before

_LOCK = (
    r"(?:door|gate|alarm|entry|entrance|access|lock|padlock"
    r"|key ?(?:safe|box|pad)|lock ?box|safe|locker|garage"
    r"|barrier|buzzer|intercom|building|unlock|disarm|security)"
)
_CODE = (
    r"(?<![\w£$€.:/-])(?P<v>[#*]?(?-i:[A-Z]{0,2})(?:\d{3,4}[ -]\d{3,4}|\d{3,10}|\d\d?(?:[ -]\d\d?){2,7})"
    r"(?-i:[A-Z]{0,2})[#*]?)(?![\w/%]|[.:,]\d)"
)
_WORDS_BETWEEN = (
    r"(?:[^\d\n.;!?\ufffc]{0,44}?(?:\b(?:is|was|to|now|with|use|enter|try|it's)|[:=(,-]))?[ \"'*]{0,4}"
)
_ONE_TIME = (
    r"(?:otp|totp|2fa|mfa|two[ -]factor|one[ -]time (?:pass)?(?:code|password|pin)|authenticator"
    r"|(?:verification|sms|login|sign-in|auth\w*|backup|recovery|reset|texted|activation)[ _]?code)"
)


def _is_code(match: Match) -> bool:
    gap = match.string[match.start() : match.start("v")]
    return not (
        re.search(
            r"(?i)\b(?:error|status|http|post ?code|zip|sku|unit|room|model"
            r"|(?<!entry )(?<!pin )(?<!pad )(?<!lock )number|returned)\W*$",
            gap,
        )
        or re.match(
            r"(?i) (?:[a-z]+ (?:street|st|road|rd|lane|ave\w*)|hours|mm|cm"
            r"|pence|times|ms|sec\w*|unauth\w+|error)\b",
            after(match),
        )
        or re.search(r"(?i)(?:map|drop(?:ped)? a) $", before(match, 12))
    )


RULES = (
    Rule(
        "one_time_code",
        "otp",
        triggers="otp|fa|factor|time|auth|code",
        pattern=rf"(?i)(?<![a-z]){_ONE_TIME}(?![a-z])[^\d\n.;\ufffc]{{0,40}}?{_CODE}",
        accept=lambda match: len(match["v"]) >= 4 and _is_code(match),
        hides=("the OTP we got was «{d6}»", "backup code «{d4}-{d4}»"),
        keeps=("2FA failed with 401",),
    ),
    Rule(
        "code_sent",
        "otp",
        triggers="code",
        pattern=(
            r"(?i)(?:\b(?:your|digit|(?:texted|sent|emailed)(?: me| us)?(?: the| a)?) code"
            rf"|\bcode (?:from|in|we|they|she|he) [^\d\n.;]{{1,30}}? (?:is|was))(?: is| was)?:? {_CODE}"
        ),
        hides=("they texted a code «{d6}»",),
    ),
    Rule(
        "door_code",
        "access_code",
        triggers="code|pin|comb|safe|box|pad|lock|s with|entry",
        pattern=(
            rf"(?i)(?<![a-z])(?:{_LOCK}[ _-]?(?:code|combo)|(?:entry|keypad|lock) number"
            rf"|pin(?:[ _]?(?:code|number))?"
            rf"|passcode|combination|combo"
            rf"|key ?(?:safe|box|pad)|lock ?box|padlock|code (?:for|to|on) "
            rf"(?:[\w']{{1,20}} ){{0,3}}?(?:{_LOCK}|get in)"
            rf"|{_LOCK}\b[^\d\n.;]{{0,30}}?\b(?:(?:open|unlock|disarm)s with"
            rf"|(?<!post )(?<!zip )(?<!location )(?<!error )(?<!product )code))"
            rf"(?![a-z]){_WORDS_BETWEEN}{_CODE}"
        ),
        accept=_is_code,
        hides=(
            "lockbox «{d4}»",
            "the code for the side gate is «{d4}#»",
            "back door, code «{d4}»",
            "PIN: «{d4}»",
        ),
        keeps=("the keypad is at 120 High Street", "error code 4012", "discount code 2024"),
    ),
    Rule(
        "bare_code",
        "access_code",
        triggers="code|gate|door|alarm",
        pattern=(
            r"(?i)(?:(?:^|(?<=[.,;\n(-])) ?code(?: is|:)|\b(?:the|my|her|his|their|our) code(?: is| was|:)"
            rf"|\b(?:gate|door|alarm)(?: is|:)) {_CODE}"
        ),
        accept=lambda match: len(match["v"]) >= 4 and _is_code(match),
        hides=("the code is «{d4}»", "gate: «{d4}»"),
        keeps=("the door is 1980 mm tall", "the status code is 5003"),
    ),
    Rule(
        "code_then_label",
        "access_code",
        triggers="code|pad|pin|otp|door|gate|lock|alarm|get in|safe|intercom",
        pattern=(
            rf"(?i)(?=[\d#*a-z]{{0,2}}\d){_CODE}\"? (?:(?:is|was|as) (?:your|the|my|her|his) "
            rf"(?:[\w-]{{1,20}} ){{0,3}}?(?:(?:pass)?code|pin|otp)"
            rf"|(?:on|at|into) the (?:\w{{1,20}} )?(?:key ?(?:pad|safe)|lock ?box|intercom|panel|padlock)"
            rf"|(?:to (?:open|unlock|disarm)|opens|unlocks) the (?:\w{{1,20}} )?{_LOCK}|to get in)\b"
        ),
        accept=lambda match: not re.search(r"(?i)(?:product|location|error|store|zip|bar) ?code$", match[0]),
        hides=("punch «{d4}» into the keypad", "«{d5}» opens the side gate"),
    ),
)
