"""Homes. An address stays unless something says that a person lives there."""

import re
from string import ascii_lowercase

from .._rule import Match, Rule, after, before

_STREET_TYPES = (
    "street|st|road|rd|lane|ln|avenue|ave|drive|dr|close|way|court|ct"
    "|crescent|cres|terrace|gardens|place|pl|grove"
    "|view|rise|park|hill|row|walk|mews|square|green|boulevard|blvd|circle|cir|trail|parkway|pkwy|highway|hwy"
    "|loop|end|fields?|meadows?|chase|croft|vale|parade|wharf|quay|mount|bank|heights|cottages|villas|house"
)
_FLAT = r"(?:flat|apartment|apt\.?|unit|suite|ste\.?|room|#) ?#?\d{0,4}[a-z]?\b"
_POSTCODE = r"[a-z]{1,2}\d[a-z\d]? ?\d[abd-hjlnp-uw-z]{2}\b"
_ZIP = r"(?<= [a-z]{2} )\d{5}(?:-\d{4})?\b|[a-z]\d[a-z] \d[a-z]\d\b"
_STREET = (
    rf"(?:{_FLAT},? (?:[a-z']{{2,20}} (?:[a-z']{{2,20}} )?(?:house|court|building|mansions),? )?)?"
    rf"\d{{1,5}}[a-z]?(?:[-/]\d{{1,4}})?,? "
    rf"(?:(?!(?:and|at|in|on|to|of|for|is|was|from)\b)[\w'.]{{1,24}} ){{1,4}}?"
    rf"(?:{_STREET_TYPES})\b(?: (?:{_STREET_TYPES}|[ns][ew]?)\b)?(?:\.?,? {_FLAT})?"
)
_TOWN_AND_CODE = rf"(?:\.?(?:(?:,\s?|\s)[a-z'.-]{{2,20}}){{0,4}}?(?:,\s?|\s)(?:{_POSTCODE}|{_ZIP}))?"
_PERSON = (
    r"(?:customer|client|patient|tenant|buyer|guest|user|recipient|resident"
    r"|member|neighbou?r|applicant|caller|cardholder)"
)
_HOME = re.compile(
    r"(?i)(?<![a-z])(?:liv(?:es?|ed|ing)|resid\w+|home(?! (?:depot|bargains|store))"
    r"|staying|(?:he|she|i|they) (?:has |have )?moved"
    r"|(?:deliver(?:y|ed)?|ship(?:ping|ped)?|bill(?:ing)?|mail(?:ing|ed)?|postal|forwarding"
    r"|sent|posted|dispatched)[ _-]?(?:it )?(?:to|addr\w*)"
    rf"|(?:his|her|my|{_PERSON}(?:'s|s')?)[ _](?:\w+ )?(?:addr\w*|house|flat|apartment|place|post ?code|zip)"
    rf"|{_PERSON}(?: is)? at|address on (?:file|the (?:order|account))|billing|shipping)(?![a-z])"
    r"|(?:\ufffc|\b(?-i:[A-Z][a-z]+ [A-Z][a-z]+)(?= of \d?$))(?:,| of|,? at|\n| -| \|)\s?$"
)
_PERSONAL_RECORD = (
    rf'(?i)(?:{_PERSON}\w*|name|email)": ?["{{](?:(?<={{)|\ufffc)(?:(?!store|shop|branch)[^}}])*'
    r'"(?:street|addr|line_?1)\w*": ?"$'
    r"|\b(?:he|she|i)(?:'s|'m| is| am) at $"
)
_ERRAND = re.compile(
    r"(?i)\b(?:visit|go to|photograph|branch|shop|store|collection point"
    r"|nearest|office|depot|locker|pharmacy)\b"
)


def _is_home(match: Match) -> bool:
    lead = re.split(r"(?<!\b[A-Z][a-z])[.!?;]\s|\n\n", before(match, 110))[-1]
    if re.match(r"(?i)\W{1,3}(?:is |was )?(?:her|his|my|the \w+'s) home", after(match)):
        return True
    if re.search(_PERSONAL_RECORD, before(match, 200)):
        return True
    cues = list(_HOME.finditer(lead))
    if not cues:
        return bool(re.search(r"(?i)\b(?:flat|apt|apartment)\b", match[0]))
    if cues[-1][0][0] == "\ufffc":  # After a person's details, but "ask for [NAME] at 4 Mill Lane" is a shop.
        return not re.search(r" at\s?$", lead) and not _ERRAND.search(lead)
    between = lead[cues[-1].end() :]
    names_a_shop = re.fullmatch(r" (?:the )?(?:[A-Z&][\w'&]* ?){1,4}(?:,| at| on) ", between)
    return not _ERRAND.search(between) and not names_a_shop


def _is_home_postcode(match: Match) -> bool:
    return not before(match, 4).strip(" ,").endswith("\ufffc") and _is_home(match)


RULES = (
    Rule(
        "home_address",
        "address",
        triggers="0 |0, |0a |0b |0c |0d ",
        pattern=rf"(?i)(?<![\w£$.:-])(?=[\d#fausr]){_STREET}{_TOWN_AND_CODE}",
        accept=_is_home,
        hides=(
            "she lives at «12b Alder Road, Leeds LS6 2AB» now",
            "ship to «4821 N Maple Ave, Apt 4, Austin, TX 78701»",
            "it went to «flat 2, 9 elm grove»",
        ),
        keeps=("Visit 14 Bridge Street, Reading RG1 2LR", "delivered to Londis, 5 Balham Hill"),
    ),
    Rule(
        "home_address_of_any_form",
        "address",
        triggers="live|resid|address",
        pattern=(
            r"(?i:(?:liv(?:es?|ing)|resides) (?:at|on)"
            r"|(?:home|billing|shipping|delivery|his|her|my)[ _]?address(?: is)?)"
            r"[\"']?[:=]? [\"']?(?P<v>(?:\d{1,5}\w?,? (?:[a-z]{2,6} ){0,3})?[A-Z][\w'-]{1,30}"
            r"(?:,? (?:[A-Z][\w'-]{1,30}|\d{1,5}\w?\b)){1,7})"
        ),
        hides=(
            "he lives at «Rose Cottage, Little Snoring»",
            "home address: «Lindenstrasse 14, 10969 Berlin»",
        ),
    ),
    Rule(
        "home_postcode",
        "postcode",
        triggers="zip|postal|" + "|".join(f"0{letter}" for letter in ascii_lowercase),
        pattern=(
            rf"(?i)\b(?:{_POSTCODE}|(?:zip|postal)(?:[ _]?code)?\W{{1,5}}"
            rf"(?:is )?(?=\d{{5}})\d{{5}}(?:-\d{{4}})?)"
        ),
        accept=lambda match: (
            _is_home_postcode(match)
            or re.search(rf"(?i)(?:his|her|my|{_PERSON}(?:'s)?) $", before(match, 14))
        ),
        locate=lambda match: [
            (match.start() + len(re.sub(r"(?i)^((?:zip|postal)\D*)?.*", r"\1", match[0])), match.end())
        ],
        hides=("her postcode is «M4 5JD»", "billing zip «94110»"),
        keeps=("the branch at M4 5JD",),
    ),
)
