"""Homes. An address stays unless something says that a person lives there."""

import re
from collections.abc import Iterator

from .._name_words import is_listed
from .._records import is_personal_field
from .._rule import Match, Rule, Span, after, before, clause_before

_STREET_TYPES = (
    "street|st|road|rd|lane|ln|avenue|ave|drive|dr|close|way|court|ct"
    "|crescent|cres|terrace|gardens|place|pl|grove"
    "|view|rise|park|hill|row|walk|mews|square|green|boulevard|blvd|circle|cir|trail|parkway|pkwy|highway|hwy"
    "|loop|end|fields?|meadows?|chase|croft|vale|parade|wharf|quay|mount|bank|heights|cottages|villas|house"
)
_FLAT = r"(?:flat|apartment|apt\.?|unit|suite|ste\.?|room|#) ?#?\d{0,4}[a-z]?\b"
POSTCODE = r"[a-z]{1,2}\d[a-z\d]? ?\d[abd-hjlnp-uw-z]{2}\b"
_ZIP = r"(?<= [a-z]{2} )\d{5}(?:-\d{4})?\b|[a-z]\d[a-z] \d[a-z]\d\b"
_OTHER_CODES = r"(?:nsw|vic|qld|wa|sa|tas|act|nt) \d{4}\b|[a-z]\d\d [a-z][a-z\d]{3}\b"
_STREET = (
    rf"(?:{_FLAT},? (?:[a-z']{{2,20}} (?:[a-z']{{2,20}} )?(?:house|court|building|mansions),? )?)?"
    rf"(?:no\.? )?\d{{1,5}}[a-z]?(?:[-/]\d{{1,4}})?,? "
    rf"(?:(?!(?:and|at|in|on|to|of|for|is|was|from|with|[ap]m)\b)[\w'.]{{1,24}} ){{1,4}}?"
    rf"(?:{_STREET_TYPES})\b(?: (?:{_STREET_TYPES}|[ns][ew]?)\b)?(?:\.?,? {_FLAT})?"
)
_TOWN_AND_CODE = (
    rf"(?:\.?(?:(?:,\s?|\s)[a-z'.-]{{2,20}}){{0,4}}?(?:,\s?|\s)(?:{POSTCODE}|{_ZIP}|{_OTHER_CODES}))?"
)
STREET_ADDRESS = rf"(?<![\w£$.:-])(?=[\d#]|flat|ap[at]|unit|suite|ste|room|no\b){_STREET}{_TOWN_AND_CODE}"
POSITION = (
    r"(?<![\w.-])-?\d\d?\.\d{3,15}°? ?[NS]?"
    r"(?:[\"']?,? ?[\"']?(?:lng|lon|long|longitude)[\"']? ?[:=] ?[\"']?"
    r"|, ?| )-?\d{1,3}\.\d{3,15}(?:°? ?[EW]\b)?"
    r"|\b\d\d?°[\d .'\"\u2032]{2,16}[NS],? ?\d{1,3}°[\d .'\"\u2032]{2,16}[EW]"
    r"|(?:(?<![:/])///|(?:what3words\.com|w3w\.co)/"
    r"|(?<=3words )|(?<=3words: )|(?<=3words is )|(?<=w3w ))"
    r"[^\W\d_]{2,20}\.[^\W\d_]{2,20}\.[^\W\d_]{2,20}"
)
_NAME = r"(?:[A-ZÀ-ÞĀ-ž][\w'-]{0,30}\.?)"
_NAMES = rf"{_NAME}(?: (?:(?!(?:on|at|in|by|for|and|to|is|or) )[^\W\d_]{{1,5}}\.? ){{0,2}}{_NAME}){{0,4}}"
_NUMBER = r"\d{1,5}[A-Za-z]?(?:[-/]\d{1,4}){0,2}\b"
_STREET_WORD_ABROAD = (
    r"(?i:\b(?:rue|avenue|boulevard|chemin|impasse|all[eé]e|via|viale|piazza|corso|calle|carrer|avenida|rua"
    r"|ul|jalan)\b"
    r"|(?:stra(?:ss|ß)e|str\.|weg|gasse|platz|straat|laan|gracht|gatan|vägen|gade|vej|vei|katu"
    r"| gate(?= \d))\W)"
)
_ANY_STREET = (
    rf"(?:{_NUMBER},? (?:[a-zé]{{2,9}}\.? ){{0,3}}(?:[dl]')?{_NAMES}(?: {_NUMBER})?"
    rf"|(?:[a-z]{{2,3}}\. )?{_NAMES}(?: (?:u\.|utca|út|tér|gate|vei|väg|vej|tee))?,? {_NUMBER}"
    rf"(?! [A-Z]| {_STREET_WORD_ABROAD}))"
)
_ANY_TOWN = (
    rf"(?:,\s(?:(?i:(?:ap|dep|dp)to?\.?|piso|app\.?) ?\d{{1,4}}\w?\b|\d\d?[ºª°o](?: ?[A-Z]\b)?"
    rf"|(?:(?:\d{{4,6}}|\d{{2,5}}[ -]\d{{2,3}}) )?{_NAMES}"
    rf"(?: [A-Z]{{0,2}}\d[\dA-Z-]{{1,9}}(?: \d[\dA-Z]{{1,2}})?\b)?)){{0,4}}"
)
_PERSON = (
    r"(?:customer|client|patient|tenant|buyer|guest|user|recipient|resident"
    r"|member|neighbou?r|applicant|caller|cardholder)"
)
_HOME = re.compile(
    r"(?i)(?<![a-z])(?:liv(?:es?|ed|ing)|resid\w+|home(?! (?:depot|bargains|store))"
    rf"|staying|(?:customer|client|tenant|patient)[ _]address|(?:he|she|i|they|{_PERSON}) (?:has "
    rf"|have )?moved"
    r"|(?:deliver(?:y|ed)?|ship(?:ping|ped)?|bill(?:ing)?|mail(?:ing|ed)?|postal|forwarding"
    r"|sent|posted|dispatched)[ _-]?(?:it )?(?:to|addr\w*)"
    r"|(?:send|mail|post|ship) (?:me|my|her|his|him|a new|a replacement) (?:\w+ ){0,2}to"
    r"|(?:chang|updat)\w+ (?:\w+ ){0,4}address"
    r"|misdelivered|im at|(?:parcel|package|mail|post|letter) [^.]{0,40}(?:went|gone|goes|go"
    r"|left) (?:to|at)|(?:pick|drop) (?:me|him|her)"
    rf"|(?:his|her|my|your|\ufffc's|{_PERSON}(?:'s|s')?)[ _](?:\w+ )?(?:addr\w*"
    r"|house|flat|apartment|place|front door|post ?code|zip)"
    rf"|{_PERSON}(?: \ufffc{{1,20}})?(?: is)? at|address on (?:file|the (?:order"
    r"|account))|billing|shipping)(?![a-z])"
    r"|(?:\ufffc|\b(?-i:[A-Z][a-z]+ [A-Z][a-z]+)(?= of \d?$))(?:,|,? of|,? at|\n| -| \|| \(|:)\s?$"
)
_HOME_AFTER = re.compile(
    r"(?i)(?:, [a-z]{2,20})?\W{1,3}(?:which )?(?:is |was )?"
    r"(?:(?:her|his|my|the \w+'s|\ufffc+'s) (?:home|house|flat)|where [\w \ufffc]{1,30} lives?\b)"
)
_KNOWN_PERSON = re.compile(
    rf"(?i)\b(?:{_PERSON}:?|(?:order|parcel|refund|delivery) (?:for|to)) \ufffc+\W{{1,3}}$"
)
_ADDRESS_FIELD = re.compile(
    r"(?i)(?:street|addr|line[_ ]?[12]|zip|post(?:al)?[_ ]?code)\w{0,9}[\"'*]{0,2} ?[:=]\s{0,12}[\"']?$"
)
_ANY_FORM = re.compile(rf"(?:(?i:p\.? ?o\.? box) \d{{1,6}}|{_ANY_STREET}){_ANY_TOWN}")
_PLACE = r"[A-Z][a-z][\w'-]{0,24}(?: (?:(?:on|upon|under|the) ){0,2}[A-Z][a-z][\w'-]{0,24}){0,3}"
_NAMED_HOUSE = re.compile(rf"{_PLACE}(?:,\s{_PLACE}){{1,4}}(?:,?\s(?i:{POSTCODE}))?")
_DWELLINGS = "Cottage|Farm|Farmhouse|Lodge|Barn|Bungalow|Manor|Rectory|Vicarage"
_DWELLING = re.compile(rf"[^,]*\b(?:House|{_DWELLINGS}),")
#: A street whose kind is not an English word, or a named dwelling with its village.
OTHER_ADDRESS = (
    rf"(?<![\w-])(?=[\dA-ZÀ-ž])(?:(?=(?:\d{{1,5}}\w?,? )?[\w-]{{0,30}}?{_STREET_WORD_ABROAD})"
    rf"{_ANY_STREET}{_ANY_TOWN}|(?:[A-Z][a-z]{{1,20}} ){{1,2}}(?:{_DWELLINGS}|Apartments)"
    rf"(?:,\s{_PLACE}){{1,4}}(?:,?\s(?i:{POSTCODE}))?)"
)
RESIDENTIAL = re.compile(
    r"(?i) (?:close|rise|mews|crescent|terrace|gardens|grove|drive|view|cottages|villas|fields?"
    r"|meadows?|croft)\b"
)
_BUSINESS_BEFORE = re.compile(
    r"(?:(?<![.!?] )(?<!^)\b(?![A-Z][a-z]{2,5}day\b)(?P<name>[A-Z][\w'&]+)"
    r"|shop|store|branch|office|caf[eé]|pub)(?:,| at| on| \() ?$"
)
_NOT_A_STREET = re.compile(
    r"(?i)^(?:\d+ )?(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|may|june|july"
    r"|august|september|october|november|december|aisle|gate|platform|level|floor|room|order|ticket)\b"
)
_POSITION_WORD = re.compile(r"(?i)\b(?:location|position|pin|gps|coord\w+|what3words|w3w|phone|door)\b")
_ERRAND = re.compile(
    r"(?i)\b(?:visit|(?<![a-z]s )go to|photograph|branch|shop|store|collection point"
    r"|nearest|office|depot|locker|pharmacy|job|task|worker|restaurant|check)\b"
)


def follows_a_business(match: Match) -> bool:
    found = _BUSINESS_BEFORE.search(before(match, 120))
    return bool(found and not (found["name"] and is_listed(found["name"]) and RESIDENTIAL.search(match[0])))


def _is_home(match: Match) -> bool:
    lead = re.split(r"(?<!\b[A-Z][a-z])(?<!address)[.!?;]\s|(?<!:)\n\n", before(match, 110))[-1]
    if _HOME_AFTER.match(after(match)):
        return True
    if _ADDRESS_FIELD.search(before(match, 36)) and is_personal_field(match):
        return True
    if lead.lower().endswith((" is at ", "'s at ", "i'm at ", "i am at ")) and re.search(
        r"(?i)\b(?:he|she|i)\W\w{1,2} at $", lead
    ):
        return True
    cues = list(_HOME.finditer(lead))
    if RESIDENTIAL.search(match[0]) and "\ufffc" in lead + after(match) and not follows_a_business(match):
        return True
    if not cues:
        return bool(re.search(r"(?i)\b(?:flat|apt|apartment)\b", match[0]))
    if cues[-1][0][0] == "\ufffc":  # After a person's details, but "ask for [NAME] at 4 Mill Lane" is a shop.
        is_errand = re.search(r" at\s?$", lead) or _ERRAND.search(lead)
        return not is_errand or bool(_KNOWN_PERSON.search(lead))
    between = lead[cues[-1].end() :]
    names_a_shop = re.fullmatch(r" (?:the )?(?:[A-Z&][\w'&]* ?){1,4}(?:,| at| on) ", between)
    return not _ERRAND.search(between) and not names_a_shop


def _is_home_in_any_form(match: Match) -> bool:
    """With no word such as "Road" to go by, the cue must stand straight before the address."""
    street = _ANY_FORM.match(match.string, match.end())
    if not street or _NOT_A_STREET.search(street[0]):
        return False
    # A person's name is a weaker cue than "lives at", so the address must be plainly one.
    if match[0].startswith("\ufffc") and not re.search(
        rf"{_STREET_WORD_ABROAD}|, \d{{4,6}} [A-Z]", street[0]
    ):
        return False
    return _is_home(street)


def _is_home_position(match: Match) -> bool:
    lead = clause_before(match, 60)
    if _is_home(match) or (re.search(r"[:=][ \"'\[]{0,3}$", lead) and is_personal_field(match)):
        return True
    whose = re.search(rf"(?i)(?:\b(?:his|her|my)|(?:{_PERSON}|\ufffc)'s) (?!.*\b(?:his|her|my)\b)(.*)", lead)
    return bool(whose and _POSITION_WORD.search(whose[1]) and not _ERRAND.search(whose[1]))


def _street_after(match: Match) -> Iterator[Span]:
    if street := _ANY_FORM.match(match.string, match.end()):
        yield street.start(), street.start() + len(street[0].rstrip("."))


def _named_house_after(match: Match) -> Iterator[Span]:
    """With no number, a shop looks much the same: the name or the label must say that it is a home."""
    house = _NAMED_HOUSE.match(match.string, match.end())
    if not house or not _is_home(house):
        return
    labelled = re.search(r"(?i)\b(?:home|lives|(?:his|her|my) address)\W*(?:is |at )?$", before(house, 24))
    if _DWELLING.match(house[0]) or (
        labelled and re.search(rf"(?i) (?:{_STREET_TYPES}|{POSTCODE})\b", house[0])
    ):
        yield house.span()


def _is_home_postcode(match: Match) -> bool:
    if re.search(rf"(?i)(?:his|her|my|{_PERSON}(?:'s)?) $", before(match, 14)):
        return True
    if match[0].lower().startswith(("zip", "post")) and is_personal_field(match):
        return True
    return not before(match, 4).strip(" ,").endswith("\ufffc") and _is_home(match)


RULES = (
    Rule(
        "home_address",
        "address",
        triggers="0 |0, |0a |0b |0c |0d ",
        pattern=f"(?i){STREET_ADDRESS}",
        accept=_is_home,
        hides=(
            "she lives at «12b Alder Road, Leeds LS6 2AB» now",
            "ship to «4821 N Maple Ave, Apt 4, Austin, TX 78701»",
            "it went to «flat 2, 9 elm grove»",
        ),
        keeps=(
            "Visit 14 Bridge Street, Reading RG1 2LR",
            "delivered to Londis, 5 Balham Hill",
            "she is home by 7 pm with Dr notes",
        ),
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
        "home_address_abroad",
        "address",
        triggers="0",
        pattern=(
            r"(?:\b(?:to|at|on|in|is|with|from|are)|[:=?|]|\ufffc(?:,| of|(?=\n| \()))[\s\"'(]{1,3}"
            r"(?=[\dA-ZÀ-ž]|ul\.)(?=[^\d\n]{0,50}\d)"
        ),
        accept=_is_home_in_any_form,
        locate=_street_after,
        hides=(
            "please send my card to «Koskikatu 83, Espoo»",
            "her new address is «31 rue de la Paix, 75002 Paris»",
            "he lives at «ul. Długa 5/7, 00-238 Warszawa»",
            "ship to «PO Box 12, Boise, ID 83701»",
        ),
        keeps=("the shop's address is Koskikatu 83", "ship it to Leeds on 4 May"),
    ),
    Rule(
        "home_without_a_number",
        "address",
        triggers="home|live|resid|address|cottage|house|farm|lodge|barn|bungalow|manor|rectory|vicarage",
        pattern=r"(?:\b(?:to|at|is)|[:=])[\s\"']{1,3}(?=[A-Z][^,\n]{2,40},)",
        locate=_named_house_after,
        hides=(
            "Home: «Rose Cottage, Mill Lane, Lower Slaughter GL54 2HX»",
            "Home: «Dunroamin, Mill Lane, Stow»",
            "deliver to «Yew Tree Farm, Little Snoring NR21 0AA»",
        ),
        keeps=("Photograph the gate at Rose Cottage, Mill Lane", "delivered to Londis, Balham Hill"),
    ),
    Rule(
        "home_position",
        "address",
        triggers="0.000|///|what0words|w0w|0?",
        pattern=POSITION,
        accept=_is_home_position,
        hides=(
            "her phone put her home at «52.629731, 1.292347».",
            "Customer's front door is at «///pebble.shrimp.lantern», far from Boots",
            "he lives at «51°30'26\"N 0°07'39\"W»",
        ),
        keeps=("Photograph the postbox at 52.629731, 1.292347 (///pebble.shrimp.lantern)",),
    ),
    Rule(
        "home_postcode",
        "postcode",
        triggers="0",
        pattern=(
            r"\b(?:[A-Za-z]{1,2}\d[A-Za-z\d]? ?\d(?i:[abd-hjlnp-uw-z]{2})\b"
            r"|(?:[Zz]ip|ZIP|[Pp]ost(?:al)?)(?:[ _]?[Cc]ode)?\W{1,5}(?:is )?(?P<zip>\d{4,6}(?:-\d{4})?)\b)"
        ),
        accept=_is_home_postcode,
        locate=lambda match: [match.span("zip" if match["zip"] else 0)],
        hides=("her postcode is «M4 5JD»", "billing zip «94110»", '{"customer": {"zip": "«30312»"}}'),
        keeps=("the branch at M4 5JD",),
    ),
)
