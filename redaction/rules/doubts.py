"""What may be sensitive. These rules read a text after redaction, and report what they cannot explain."""

import re
from collections.abc import Iterator

from .._capitalised_names import capitalised_names
from .._lexicon import fold, is_english, listed
from .._name_cues import BUSINESSES, PREMISES, VENUE_AFTER, VENUE_BEFORE
from .._name_words import is_brand, is_given, is_listed
from .._rule import Match, Rule, Span, after, before
from ._unexplained import CODE, PERSON, PLAIN, is_unexplained_code
from .addresses import OTHER_ADDRESS, POSITION, RESIDENTIAL, STREET_ADDRESS, follows_a_business
from .names import CAPITALISED_RUN

_QUOTED_OR_LONG = re.compile(r"""(?<![\w'])(["'`])([^"'`\n]{4,40})\1|[^\s\ufffc"'`(),;:=]{6,40}(?<![.?!])""")
_HOMELY = re.compile(
    r"(?i)\b(?:house|home|flat|apartments?|cottage|bungalow|doorstep|porch|lives?|owners?|concierge"
    r"|(?:old|new) address|council tax|garden|lawn)\b"
)
_PLACE_OF_AN_ERRAND = re.compile(
    rf"(?i)\b(?:visit|go to|photo\w*|check|opens?|hours|buy|stocks?|prices?|{'|'.join(sorted(BUSINESSES))})\b"
)
_CONDITIONS = (
    r"cancer|chemo\w*|tumou?r|leuk[ae]+mia|insulin|dementia|alzheimer'?s?|parkinson'?s?|hiv|aids"
    r"|hepatitis|epilep\w+|seizures?|asthma\w*|copd|autis\w+|adhd|bipolar|schizo\w+|depress\w+|anxiety|ptsd"
    r"|anorexi\w+|bulimi\w+|(?:eating|personality) disorder|pregnan\w+|miscarr\w+|abortion|ivf"
    r"|stroke|dialysis"
    r"|heart (?:attack|failure|condition|disease)|kidney \w+|transplant|crohn'?s?|co?eliac|rehab|methadone"
    r"|addict\w*|alcoholi(?:sm|c(?! \w+s\b))|overdose|terminal(?:ly ill| illness)|palliative"
    r"|psychiatric|suicid\w+"
    r"|(?:hip|knee) replacement|[a-z]{3,}(?:itis|osis|aemia|ectomy)|sickle cell|lupus|housebound"
    r"|(?:\w{1,12} ){0,2}allerg(?:y|ies)|[a-z]{3,}(?:aline|oxetine|azepam|opram|statin|formin"
    r"|apine|odone|opril|olol)"
    r"|(?:type \w{1,3} )?diabet\w+|multiple sclerosis|warfarin|lithium(?![ -](?:batt|ion))"
    r"|(?:diagnosed with|suffers from|treated for|recovering from|tested positive for)(?: [\w'-]{1,20}){1,3}"
)


def _odd_word_near_a_secret(match: Match) -> Iterator[Span]:
    """A password with no digit: a word that is quoted, or is no English, soon after one such as `login`."""
    for word in _QUOTED_OR_LONG.finditer(match.string, *match.span("rest")):
        parts = re.findall(r"[^\W_]+", word[0])
        is_wording = len(parts) <= 2 and all(len(p) < 3 or is_english(p) or is_brand(p) for p in parts)
        if word[2]:
            if " " not in word[2] and not word[2].istitle():
                yield word.span(2)
        elif not (is_wording or PLAIN.fullmatch(word[0]) or word[0].istitle() or "_" in word[0]):
            yield word.span()


def _is_only_a_given_name(word: str) -> bool:
    return is_given(word) and not (is_english(word) or is_brand(word) or fold(word) in listed("places"))


def _is_set_like_a_venue(match: Match) -> bool:
    return bool(VENUE_BEFORE.search(before(match, 20).lower()) or VENUE_AFTER.match(after(match)))


def _is_dealt_with(match: Match) -> bool:
    """Whether words that are no English, brand or place stand where a person would: `a table under Eze`."""
    words = match[0].split()
    if not before(match, 8).endswith((" from ", " for ", " under ", " with ")) or VENUE_AFTER.match(
        after(match)
    ):
        return False
    if (
        is_brand(match[0])
        or is_brand(words[0])
        or fold(match[0]) in listed("places")
        or not match[0].istitle()
    ):
        return False
    return not is_english(words[-1]) and all(is_given(word) or not is_english(word) for word in words)


def _name_by_its_surname(match: Match) -> Span | None:
    """Piers Lockhart opens with an ordinary word, so the doubt needs a pronoun or a home after it."""
    name = re.search(r"\b[A-Z][a-z]+ ([A-Z][a-z]+)$", match[0])
    if not name or fold(name[1]) not in listed("family_names") or is_english(name[1]):
        return None
    rest = after(match, 40)
    is_personal = re.match(r"[^.!?\n]*\b(?:she|he|her|his|him)\b", rest) or (
        re.match(r", \d", rest) and RESIDENTIAL.search(rest)
    )
    if not is_personal or is_brand(name[1]) or fold(name[1]) in listed("places"):
        return None
    return match.start() + name.start(), match.end()


def _possible_names(match: Match) -> Iterator[Span]:
    """Those that fell just short of removal, and the like of Tamsin Orchard, which could be a shop."""
    given, _, rest = fold(match[0]).partition(" ")
    is_a_surname = rest.isalpha() and not rest.endswith("s") and rest not in PREMISES | BUSINESSES
    if (
        is_a_surname
        and _is_only_a_given_name(given)
        and not (is_brand(match[0]) or _is_set_like_a_venue(match))
    ) or _is_dealt_with(match):
        yield match.span()
    elif name := _name_by_its_surname(match):
        yield name
    elif not re.search(r"[&*]$|[A-Z][\w']+, $", before(match, 20)) and len(match[0]) > 1:
        yield from capitalised_names(match, enough=1)


def _uncapitalised_name(match: Match) -> Iterator[Span]:
    """A given name that is no English word, with the surname after it."""
    word, following = match["v"], match["next"] or ""
    if not _is_only_a_given_name(word) or _is_set_like_a_venue(match):
        return
    previous = before(match, 20).rstrip().rpartition(" ")[2]
    if following not in PREMISES and not any(map(is_brand, (f"{word} {following}", f"{previous} {word}"))):
        is_surname = following and is_listed(following) and not is_english(following)
        yield match.start(), match.end("next" if is_surname else "v")


def _may_be_a_home(match: Match) -> bool:
    """A business is named before its address. A home has a person, a dwelling or no shop near it."""
    if follows_a_business(match):
        return False
    nearby = before(match, 120) + after(match, 60)
    return bool(
        RESIDENTIAL.search(match[0])
        or PERSON.search(nearby)
        or _HOMELY.search(nearby + match[0])
        or (re.search(r"[a-z] (?:at|from|to) $", before(match, 8)) and not _PLACE_OF_AN_ERRAND.search(nearby))
    )


RULES = (
    Rule(
        "unexplained_code",
        "code",
        triggers="0",
        pattern=CODE,
        accept=is_unexplained_code,
        hides=("then «4471» and push hard", "she gave me «otter482»"),
        keeps=(
            "2 x 500g at £1,250.00 on 2027-01-08, 09:30-17:00, since 1984",
            "SKU 8812094 at 1420 Market Street, Denver, CO 80202, or RG1 2LR",
            "count 1200 boxes of the WH-1000XM5",
        ),
    ),
    Rule(
        "unexplained_password",
        "code",
        triggers="pass|pw|log|sign|wifi|wi-fi|cred|secret",
        pattern=(
            r"(?i)(?<![a-z])(?:pass(?:word|phrase)|pwd?|log ?in|sign in|wi-?fi|credentials?|secret)\b"
            r"(?=(?P<rest>(?:(?![.!?;]\s)[^\n\ufffc]){1,50}[^\s\ufffc]{0,40}))"
        ),
        locate=_odd_word_near_a_secret,
        hides=("for the wifi try «mossybadger» first",),
        keeps=("check whether the login page loads",),
    ),
    Rule(
        "possible_name",
        "name",
        triggers="",
        pattern=CAPITALISED_RUN,
        locate=_possible_names,
        hides=("Leave it with «Okonjo» today", "Phone «Piers Lockhart» and ask when he is in"),
        keeps=("Visit Henry Adams Opticians on Mill Lane", "Is Marlow Cycles in Reading open?"),
    ),
    Rule(
        "possible_uncapitalised_name",
        "name",
        triggers="",
        pattern=r"(?<![\w/\\.@'-])(?P<v>[a-zß-ÿ]{3,20})(?![\w@/-]|\.\w)(?= (?P<next>[a-z]{2,20})\b|)",
        locate=_uncapitalised_name,
        hides=("leave it by «priya»'s desk",),
        keeps=("go to john lewis in leeds",),
    ),
    Rule(
        "possible_home",
        "address",
        triggers="0|///",
        pattern=rf"{POSITION}|(?:\bnumber )?(?i:{STREET_ADDRESS})(?:, [A-Z][a-z]{{2,20}}\b)?",
        accept=_may_be_a_home,
        hides=("Take her the flowers: «9 Elm Grove»", "Shovel the steps at «88 Birchmount Lane» by 7"),
        keeps=("Ask her at Marlow Cycles, 14 Bridge Street", "Photograph 14 Bridge Street"),
    ),
    Rule(
        "possible_home_of_another_form",
        "address",
        triggers="0|cottage|farm|lodge|barn|bungalow|manor|rectory|vicarage|apartments",
        pattern=OTHER_ADDRESS,
        accept=_may_be_a_home,
        hides=(
            "Let the movers in at «12 Rue Bellevue, Gatineau» by noon",
            "Witness a signature at «Rose Cottage, Mill Lane, Stow» today",
        ),
        keeps=("Ask at Pharmacie Centrale, 14 rue d'Aligre", "14 rue d'Aligre, 75012 Paris"),
    ),
    Rule(
        "health_of_a_person",
        "health",
        triggers="",
        pattern=rf"(?i)\b(?:{_CONDITIONS})\b",
        accept=lambda match: PERSON.search(before(match, 80) + after(match, 40)),
        hides=("she has «dementia», so speak slowly",),
        keeps=("Photograph the Cancer Research shop", "Does it stock diabetic jam?"),
    ),
)
