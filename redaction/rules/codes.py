"""Short codes that open a door or finish a login."""

import re
from collections.abc import Iterator

from .._rule import Match, Rule, Span, after, before, clause_before
from ._unexplained import CODE, is_unexplained_code
from ._values import MEASURE, is_wording, looks_like_password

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
    r"(?:[^\d\n.;!?\ufffc]{0,44}?"
    r"(?:\b(?:is|was|to|now|with|use|enter|try|it's)|[:=(\[,\u2013\u2014-]))?[ \"'`*]{0,4}"
)
_ONE_TIME = (
    r"(?:otp|totp|2fa|mfa|two[ -]factor|one[ -]time (?:pass)?(?:code|password|pin)|authenticator"
    r"|(?:text|sms)(?: (?:they|we|you|it) (?:sent|got))? (?:says|said|reads)(?= \d{6}\b)"
    r"|(?:sign-in|login|verification) (?:e-?mail|text|message) \w{1,8} code"
    r"|(?:verification|sms|login|sign-in|auth\w*|backup|recovery|reset|texted|activation)[ _]?code"
    r"|(?:verification|one[ -]time|sms|authentication|sign-in) (?:number|digits)"
    r"|(?:texted|sms'd)(?: me| us)?(?: the| a)? (?:\w{3,5}[ -])?digits?(?: number)?)"
)
_PRICED_LOCK = re.compile(
    r"(?i)\b(?:prices?|priced|costs?|pence|cents)\b"
    r"(?:(?!code|open|set |dial)[^.\n]){0,60}\b(?:combination|combo) (?:pad)?locks? $"
)


def _is_code(match: Match) -> bool:
    if re.match(r" or (?:less|more|so|under|over)", after(match, 10)):
        return False
    gap = match.string[match.start() : match.start("v")]
    if _PRICED_LOCK.search(before(match, 60) + gap):
        return False
    return not (
        re.search(
            r"(?i)\b(?:error|status|http|post ?code|zip|sku|unit|room|model|price is|cost is"
            r"|(?<!entry )(?<!pin )(?<!pad )(?<!lock )number|returned)\W*$",
            re.sub(rf"(?i)^{_ONE_TIME}", "", gap),
        )
        or re.match(
            r"(?i) (?:[a-z]+ (?:street|st|road|rd|lane|ave\w*)|hours|mm|cm"
            r"|ml|kg|g|yen|steps|flyers|copies|people|items|pence|times|ms|sec\w*|unauth\w+|error)\b",
            after(match),
        )
        or re.search(r"(?i)(?:map|drop(?:ped)? a) $", before(match, 12))
    )


_DIGIT_WORD = r"(?:zero|oh|one|two|three|four|five|six|seven|eight|nine|double|hash|star)"
_SECURED = re.compile(
    r"(?i)\b(?:doors?|gates?|alarm|(?:pad|un)?lock(?:s|ed|er)?|key ?(?:safe|box|pad)|lock ?box|barrier"
    r"|intercom"
    r"|buzz(?:er)?|dials?|(?:dis)?arm|entry|pins?|passcode|combination|shutter|turnstile|the safe"
    r"|texted|otp|2fa|puk|sms|verification|code|get (?:through|past)"
    r"|(?:let \w+|get|gets you|getting) in(?:side|to)?|(?:asks?|asked|prompted) for (?:the|a) code"
    r"|(?:access|verification|security|login|\w+-digit|one-time) code|authenticator)\b"
)
_KEYED_IN = re.compile(
    r"(?i)(?:\b(?:takes|accepts|needs|wants|with|using|use|press|enter|type|punch|tap|key|dial|try"
    r"|tried|input"
    r"|texted|said|keyed|code's|access"
    r"|code|pin|pin's|combo|it's|its|is|was|be|now|still|shows|reads|says|(?:open|unlock)s? (?:on|to)"
    r"|(?:change|(?:re)?set|dial|spin|turn)\w*(?: [\w#]{1,12}){0,4} (?:to|from))(?: in| me| us)?"
    r"|[:=])[ \"'`(*]{1,3}$"
)
_NEAR_A_LOCK = re.compile(
    r"(?i)\b(?:code|pin|key ?(?:safe|pad)|lock ?box|entry|intercom|alarm|combination"
    r"|(?:front|back|side|main|street) (?:door|gate)(?= $))\b"
    r"(?:(?! (?:at|in|by|of|after|before|until|since|from|costs|about|aisle|bay) $)[^\d.;\n]){0,30}?"
    r"(?:no\.)? $"
)
_NOT_KEYED_IN = re.compile(
    r"(?i)\b(?:error|status|http|exit|post|zip|sku|unit|room|suite|model|part|product|item|order"
    r"|discount|promo"
    r"|price|cost|total|year|time|hours|width|height|size|address|store|id|ref|qty|port|count|ext)"
    r"(?: ?code| number)?(?: is| was)?(?: still| now)?\W{1,4}$"
)
_OTHER_CODE = re.compile(
    r"(?i)\b(?:error|status|http|exit|exited|return\w*|response|fail\w*|post(?:al)?|zip|area|dial\w*"
    r"|country|sort"
    r"|product|item|part|stock|shelf|store|branch|location|colou?r|paint|bar|qr|plu|tariff|tax|sic|hs"
    r"|fault|stop"
    r"|discount|promo|coupon|voucher|offer|catalogue|article|model|reason|decline)[ _]"
    r"(?:with )?code\b[^.\n]*$"
    r"|[\"'{]code[\"']?: ?\W?$"
)
_AFTER_A_CODE = re.compile(
    r"(?i)[\"'`*]{0,2}(?:[.,;:)!?\n]|$| [(-]| (?:then|and|or|to|on|at|in|into|for|when|if|but|so|as"
    r"|followed|until|within"
    r"|from|now|today|this|last|which|it|is|was|after|before|plus|btw|i|you|please|thanks)\b)"
)


def _is_keyed_in(match: Match) -> bool:
    """A number that stands alone, and is entered or stated where the talk is of a lock or a login."""
    lead, value = before(match, 90), match["v"]
    if (
        len(value) < 4
        or _NOT_KEYED_IN.search(lead[-30:])
        or re.fullmatch(r"20[1-3]\d|0\d{9}|\d{3}-\d{4}", value)
    ):
        return False
    if re.fullmatch(r"\d{4,8}#|\*\d{4,8}#", value) or (
        value[-1] == "*" and "*" not in lead and value[:-1].isdigit()
    ):
        return True
    if _OTHER_CODE.search(lead[-50:]) or not _is_code(match):
        return False
    if re.search(r"(?i)(?:key ?safe|lock ?box|keypad) \([^)]{1,40}\):? $", lead):
        return True
    if not _SECURED.search(lead + value + re.split(r"[.!?]\s", after(match))[0]):
        return False
    if re.fullmatch(r"\*\d+[#*]?|#?\d+#", value):
        return True
    if re.match(r"(?i) (?:should|will|would) (?:open|unlock|disarm)\b", after(match, 20)):
        return True
    introduced = _KEYED_IN.search(lead[-50:]) or _NEAR_A_LOCK.search(lead[-50:])
    return bool(introduced and _AFTER_A_CODE.match(after(match, 14)))


_LETS_IN = re.compile(
    r"(?i)\b(?:(?:open|unlock)s? (?:with|on|using)|to (?:unlock|log in|sign in|get in)|(?:punch|key|tap) in"
    r"|(?:enter|type) $|(?:for|on|at) the (?:\w+ )?(?:barrier|keypad|alarm|padlock)|wi-?fi [^.]{1,40} / $)"
)


def _lets_someone_in(match: Match) -> bool:
    """Whatever would be a doubt elsewhere is a secret where its own clause says that it opens something."""
    value = match[0]
    if not _LETS_IN.search(clause_before(match, 50)) and not _LETS_IN.match(after(match).lstrip()):
        return False
    if value.isdigit():
        is_counted = re.match(r" [a-z]+s\b", after(match)) or _NOT_KEYED_IN.search(before(match, 30))
        return len(value) <= 8 and not is_counted and is_unexplained_code(match)
    if not re.search(r"\d", value):
        return not re.search(r"\b(?:to|of|in|and|the|a)\b", value)
    return (
        looks_like_password(value)
        and bool(re.search("[a-z]{3}|[a-z].*[A-Z]", value))
        and is_unexplained_code(match)
    )


def _is_grouped_code(match: Match) -> bool:
    """Groups that spell nothing and are no date."""
    return not is_wording(match["v"]) and not MEASURE.fullmatch(match["v"])


def _listed_codes(match: Match) -> Iterator[Span]:
    for code in re.compile(r"[\w-]+").finditer(match.string, *match.span("v")):
        if code[0] not in {"and", "or"}:
            yield code.span()


RULES = (
    Rule(
        "one_time_code",
        "otp",
        triggers="otp|fa|factor|time|auth|code|verification|sms|sign-in|digit|text",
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
        triggers="code|pin|puk|comb|safe|box|pad|lock|s with|entry",
        pattern=(
            rf"(?i)(?<![a-z])(?:{_LOCK}[ _-]?(?:code|combo)|(?:entry|keypad|lock) number"
            rf"|m?pin(?:[ _]?(?:code|number))?(?! \d{{1,3}} [a-z]+s\b)"
            rf"|passcode|digicode|combination|combo|puk"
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
            "PIN: `«{d4}»`",
            "the MPIN is «{d4}»",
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
        triggers="code|pad|pin|otp|door|gate|lock|alarm|get in|gets you|safe|intercom",
        pattern=(
            rf"(?i)(?=[\d#*a-z]{{0,2}}\d){_CODE}\"? (?:(?:is|was|as) (?:your|the|my|her|his) "
            rf"(?:[\w-]{{1,20}} ){{0,3}}?(?:(?:pass)?code|pin|otp)"
            rf"|(?:on|at|into) the (?:\w{{1,20}} )?(?:key ?(?:pad|safe)|lock ?box|intercom|panel|padlock)"
            rf"|(?:to (?:open|unlock|disarm)|opens|unlocks|gets you (?:through|past"
            rf"|into)) the (?:\w{{1,20}} )?{_LOCK}|to get in)\b"
        ),
        accept=lambda match: not re.search(r"(?i)(?:product|location|error|store|zip|bar) ?code$", match[0]),
        hides=("punch «{d4}» into the keypad", "«{d5}» opens the side gate"),
    ),
    Rule(
        "lettered_code",
        "otp",
        triggers="code|otp",
        pattern=(
            rf"(?i)(?<![a-z])(?:{_ONE_TIME}|{_LOCK} code|digicode|your code)s?(?: is| are"
            rf"| was)?[:=]?\s{{1,4}}"
            r"(?P<v>(?:(?=[a-z-]{0,12}\d|[a-f]{5}-)(?=[\w-]{5})[a-z0-9]{1,10}(?:-[a-z0-9]{3,10}){0,3}"
            r"(?![\w:/-])"
            r"(?:,?\s{1,4}(?:and |or )?)?){1,16})"
        ),
        locate=_listed_codes,
        hides=("backup codes: «a1{h3}-{h5}» and «b2{h3}-{h5}»", "your code is «G-{d6}»"),
    ),
    Rule(
        "grouped_code",
        "otp",
        triggers=(
            "backup|recovery|activation|licen|app pass|app-|unlock|redemption|product key|setup|pairing"
            "|scratch"
        ),
        pattern=(
            r"(?i)\b(?:(?:backup|recovery|activation|licen[cs]e|unlock|redemption|setup|pairing)"
            r"[ _-](?:code|key)s?|product key|scratch (?:panel|code)|app[ -](?:specific )?password)\b"
            r"(?: (?:for|from|on)(?: [a-z]{1,15}){1,4}?)?(?: is| was| are| reads)?\W{1,4}"
            r"(?P<v>[a-z0-9]{3,8}(?:-[a-z0-9]{3,8}){1,11}"
            r"|(?:[a-z0-9]{4} ){3,7}[a-z0-9]{4})(?![\w-])"
        ),
        accept=_is_grouped_code,
        hides=("Backup code «bX{a2}-Vf{a2}-e{d3}» was used", "the app password is «qzvx kwpf jjrt xbnm»"),
        keeps=("the backup code is single-use", "the licence key was sent last week with them"),
    ),
    Rule(
        "spelt_code",
        "access_code",
        triggers="code|pin|comb|key|lock",
        pattern=(
            r"(?i)\b(?:(?:pass)?code|pin|combination|keypad|lock ?box|key ?safe)\b[^\n.]{0,30}?"
            rf"\b(?P<v>{_DIGIT_WORD}(?:,?[ -]{_DIGIT_WORD}\b){{2,9}})"
        ),
        hides=("the PIN is «nine double two six»",),
    ),
    Rule(
        "keyed_in",
        "access_code",
        triggers="000|0-0|0 0 0",
        pattern=rf"(?=[#*A-Z]{{0,3}}\d){_CODE}",
        accept=_is_keyed_in,
        hides=(
            "the staff door takes «{d4}#»",
            "let yourself in with «7{d3}» and wait",
            "- Car park barrier: `«7{d3}»`",
        ),
        keeps=("the door takes 120 seconds to shut", "the gate opens at 0730", "the padlock's price is 1299"),
    ),
    Rule(
        "dial_combination",
        "access_code",
        triggers="0 left|0 right|left 0|right 0",
        pattern=r"(?i)\b(?:\d\d? (?:left|right)|(?:left|right) \d\d?)(?:,? (?:\d\d? (?:left|right)|"
        r"(?:left|right) \d\d?)){2,4}\b",
        accept=lambda match: re.search(r"(?i)safe|comb|lock|dial", before(match)),
        hides=("the safe opens at «left 12, right 40, left 7»",),
    ),
    Rule(
        "lets_someone_in",
        "access_code",
        triggers="open|unlock| in|enter|type|barrier|keypad|alarm|padlock|wifi|wi-fi",
        pattern=rf"{CODE}|(?<!\S)[a-z]{{3,12}}(?:-[a-z]{{3,12}}){{2,5}}\b",
        accept=_lets_someone_in,
        hides=(
            "The PDF opens with «fjord{d3}».",
            "You need «5577» for the barrier",
            "Use «quiver-mango-tuba» to unlock the album",
        ),
        keeps=("The shop opens on 2027-01-08", "enter 1200 grams", "use the easy-to-find link to sign in"),
    ),
)
