"""Tells a code from a price, a date, a quantity and the other numbers that an errand needs."""

import re

from .._name_cues import ROLES
from .._rule import Match, after, clause_before
from ._values import MEASURE
from .addresses import POSTCODE

PERSON = re.compile(
    rf"(?i)\ufffc|\b(?:she|he|her|his|him|my|mrs?|ms|gran|nan|elderly"
    rf"|{'|'.join(sorted(ROLES - {'worker'}))})\b"
    r"(?! (?:service|car|park|entrance|toilet)\w*)"
)
_OPENS_SOMETHING = re.compile(
    r"(?i)(?<![a-z])(?:pass(?:word|code|phrase|wd)?|pwd?|pin|(?<!post )(?<!product )(?<!error )(?<!status )"
    r"(?<!zip )code|combo|combination|key(?:pad|safe)?|secret|token|cred\w*|log(?:ged)? ?(?:in"
    r"|on)|sign(?:ed)?[ -]in"
    r"|wi-?fi|(?:un|pad)?lock\w*|door|gate|alarm|buzzer|intercom|safe|enter|type|punch|dial"
    r"|get in|digits|ref(?:erence)?)s?(?![a-z])"
)
_PUBLIC_LABEL = re.compile(
    r"(?i)(?<![a-z])(?:sku|ean|upc|gtin|isbn|asin|mpn|plu|barcode|model|part|item|product|article|cat(?:alogue)?"
    r"|batch|lot|version|build|commit|sha\d*|release|error|status|port|ticket|issue|bug|job|run|store|branch|unit"
    r"|suite|room|stand|stop|bay|route|bus|flight|train|platform|company|charity|vat|planning|application|listing"
    r"|promo|discount|coupon|permit|location|invoice|grid ref\w*|asset|post ?code|zip|(?:request|trace"
    r"|task)[ _-]?id|iso|rfc|en|bs|form|case)s?"
    r"(?![a-z])[^\n.;]{0,32}$"
)
PLAIN = re.compile(
    rf"(?i){MEASURE.pattern.removeprefix('(?i)')}|{POSTCODE}|[a-z]{{1,2}}\d[a-z\d]?"
    r"|[£$€¥]?\d{1,3}(?:,\d{3})*(?:\.\d+)?(?:[-/x][£$€]?[\d.,]{1,7})*(?:[/-]?[a-z%]{1,6})?"
    r"|\d+(?:\.\d+)?(?:x\d+)*(?:[kmc]?[gmlw]|[kmgt]b|ms|px|mah|kwh?|rpm|p|s)|-?\d{1,3}\.\d+(?:,-?\d{1,3}\.\d+)?"
    r"|(?:\d\d?(?:[:.]\d\d){0,2}(?:[ap]m)?(?:[-/]|$)){1,3}|[012]\d[03]0-[012]\d[03]0|(?:19|20)\d\d(?:[-/]\d{2,4}|s)"
    r"|sha\d+:\w+|[\w./-]*\.[a-z]{2,5}(?:[/?:].*)?|/[\w./-]*|\d\d?-[a-z]{3}-\d{2,4}|\d{4}-\d\d-\d\dT[\d:.+Z-]+"
)
_AMOUNT_KEY = re.compile(
    r"(?i)(?:max|min|limit|size|count|total|price|amount|qty|quantity|timeout|expires|ttl|_at|_ms)\w*\W{1,4}$"
    r"|\b(?:location|promo|discount|voucher|item|store) code\W{1,3}$"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_TELEPHONE = re.compile(r"(?:\+|\(?0)[\d ().-]{7,}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}")
_COUNTED = re.compile(
    r" ?(?:[a-z]+s|[kmc]?[gml]|[kmgt]b|ms|px|sq|ft|people|yen|pence|kr|[A-Z]{3}|[A-Z][a-z]+)\b"
)
_STATE_OR_MAKE = re.compile(r"(?:\b[A-Z]{2,4}|[a-z] [A-Z][a-z]+|[£$€¥#x]) ?$")
CODE = (
    r"(?<![^\s\ufffc\"'`=(\[{<>|,;])(?:\+?\(?\d{2,5}\)?(?:[ -]\d{2,6}){1,5}(?![\w:/-]|[.,]\d)"
    r"|(?=[^\s\ufffc\"'`=|;]{0,200}?\d)(?:[^\s\ufffc\"'`=()\[\]{}<>|,;]|,(?=\d)){1,4000}(?<![.:?]))"
)


def is_unexplained_code(match: Match) -> bool:
    value, lead, rest = match[0], clause_before(match, 60), after(match, 24)
    if len(value) < 4 or PLAIN.fullmatch(value):
        return False
    if re.search(r"[?&]|^/|^10\.\d+/|,.*[,.]", value):  # Part of a link, a DOI or a row of figures.
        return False
    opens = max((word.end() for word in _OPENS_SOMETHING.finditer(lead, max(0, len(lead) - 44))), default=0)
    if re.match(r" ?\d[A-Za-z]{2}\b", rest) or _PUBLIC_LABEL.search(lead, opens):
        return False
    if len(value) <= 13 and _AMOUNT_KEY.search(lead):
        return False
    if _TELEPHONE.fullmatch(value):  # The phone rules have kept it as a business's.
        return bool(PERSON.search(lead))
    if _YEAR.fullmatch(value):
        return bool(opens or _OPENS_SOMETHING.search(rest)) and not re.search(
            r"(?:[A-Z][a-z]+|\d,|\b(?:in|since|from|of|until)) $", lead
        )
    if value.isdigit():
        return bool(opens) or not (len(value) <= 5 and (_COUNTED.match(rest) or _STATE_OR_MAKE.search(lead)))
    # Makers write their codes in capitals, as in WH-1000XM5, and a person's are seldom so short.
    is_a_make = not re.search(r"[a-z]{3}|\d{6}", re.sub(r".*[-_]v?\d$", "", value)) and not re.fullmatch(
        r"[\d -]+", value
    )
    return bool(opens or PERSON.search(lead[-30:])) or not (is_a_make or len(value) < 6)
