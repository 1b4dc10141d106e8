"""Tells a capitalised name from a business, a place or an ordinary word, by its words and setting."""

import re
from collections.abc import Iterator

from ._lexicon import fold, is_english, listed
from ._name_cues import (
    ACRONYMS,
    BUSINESSES,
    ERRAND_BEFORE,
    GOODS_AFTER,
    HEADER_NAME,
    LIST_OF_GOODS,
    MONTHS,
    NEVER_NAMES,
    PART_OF_A_TRADE_NAME,
    PARTICLES,
    PREMISES,
    ROLES,
    SUBJECT_OF,
    THING_BEFORE,
    THING_CALLED,
    TITLES,
    TRADE,
    TRAVEL_BEFORE,
    VENUE_AFTER,
    VENUE_BEFORE,
    VENUE_OPENERS,
    WHEREABOUTS,
)
from ._name_words import (
    ENOUGH,
    ROLE,
    SPEAKER,
    TITLE,
    WORD,
    acts_as_person,
    cue_before,
    is_brand,
    is_contraction,
    is_given,
    is_listed,
    is_plain_word,
    is_titled,
    ordinary_words,
)
from ._records import is_business_field
from ._rule import Match, Span, after, before

_DERIVED = re.compile(r"(?<=...)(?:able|ness|less|ified|i[sz]ed|i[sz]er)$")
_INITIAL = re.compile(r"\b[A-Z]\b")
_CODE_AFTER = re.compile(r"[\d_]|-\d|\.[a-z]|\(\)")
_CODE_WORD = re.compile(r"[A-Z]{2,5}|\w*[a-z][A-Z]\w*[a-z][A-Z]\w*|\w+(?:Error|Exception)")
_REST_OF_PHRASE = re.compile(r"(?:'s?)?(?: (?:& )?[A-Z]\w+){1,4}\b(?! (?:order|account|card|booking|bill))")
_ADDRESS_BEFORE = re.compile(r"\d{4} $|\d (?:[A-Z]\w+ ){1,3}[A-Z]\w+, $")
_TIME_BEFORE = re.compile(
    r"(?i)\b(?:last|next|this|every|early|late|mid|in|since|until|till|during|before|after|of|\d\w{0,2})[ -]$"
)
_BARE_POSSESSIVE = re.compile(r"'s (?:if|whether|opens|closes|sells|serves)\b")
_LISTED_BEFORE = re.compile(r"((?:[A-Z][\w']+ ){0,2}[A-Z][\w']+),? (?:and|or) $")
_INTRODUCERS = ROLES | TITLES
_LETTERS_ONLY = bytes(code if chr(code).islower() else ord(" ") for code in range(256))


def capitalised_names(match: Match, enough: int = ENOUGH) -> Iterator[Span]:
    """The names in a run of capitalised words, which may open with a verb, a role or a title."""
    text = match.string
    run = fold(match[0])
    if run in listed("brands") or (ordinary_words().issuperset(run.split()) and not is_titled(match)):
        return
    words = list(WORD.finditer(text, *match.span()))
    while words and _opens_no_name(words):
        words.pop(0)
    while words and _ends_no_name(words[-1][0]):
        words.pop()
    if not words:
        return
    cue = cue_before(text, words[0].start())
    if cue >= ROLE:  # What follows a name in capitals is not more of it: "Mr Okafor Order 12".
        spared = 1 if cue == ROLE or after(match, 2).strip() not in {"", ".", ",", '"'} else 2
        plain = (i for i, word in enumerate(words) if i >= spared and is_plain_word(word[0]))
        words = words[: next(plain, len(words))]
    elif before(match, 12).rstrip(" \"':=").endswith("name") and is_business_field(match):
        return
    start, end = words[0].start(), words[-1].end()
    if _opens_a_business(text, words[0].end(), cue):
        return
    if _weight(text, start, end, cue, opens_run=start == match.start()) >= enough:
        yield start, end


def _opens_a_business(text: str, end: int, cue: int) -> bool:
    """Whether the word that ends here begins the like of Mrs Brown's Tea Room."""
    phrase = _REST_OF_PHRASE.match(text, end, end + 80)
    if not phrase or cue == ROLE:
        return False
    words = fold(phrase[0]).split()
    owned = phrase[0].startswith("'")
    return words[-1] in BUSINESSES and (owned or (len(words) <= 2 and all(map(is_plain_word, words))))


def _ends_no_name(word: str) -> bool:
    return word.islower() or word == "I" or fold(word) in listed("jargon") or is_contraction(word)


def _opens_no_name(words: list[Match]) -> bool:
    first = words[0]
    word = fold(first[0])
    if len(word) == 1 and len(words) > 1:
        return word in "ai" and first.string[first.end()] != "."
    if word in _INTRODUCERS or is_contraction(word):
        return True
    if not is_english(word) or first[0].islower():
        return False
    if word in listed("given_names") and word not in NEVER_NAMES:
        return False
    titled = is_titled(first) and cue_before(first.string, first.start()) == TITLE
    if word in NEVER_NAMES:
        return not (titled and is_listed(word))
    return not titled or word in listed("jargon")


def _weight(text: str, start: int, end: int, cue: int, *, opens_run: bool) -> int:
    name, lead, rest = text[start:end], text[max(0, start - 40) : start], text[end : end + 60]
    words = [word for word in WORD.findall(name) if len(word) > 1 and fold(word) not in PARTICLES]
    if not words or _CODE_AFTER.match(rest) or name == "Us" or re.search(r"[A-Z]&$", lead):
        return 0
    if HEADER_NAME.fullmatch(words[0]) or (cue < TITLE and ACRONYMS.issuperset(words)):
        return 0
    if cue == TITLE:
        return 0 if is_brand(f"{lead.rstrip('. ').rpartition(' ')[2]} {name}") else cue
    if fold(words[0]) in VENUE_OPENERS or name in {"Wi-Fi", "PO Box"}:
        return 0
    if is_brand(name) and not (cue >= ROLE and is_listed(words[0])):
        return 0
    if rest.startswith("'s") and is_brand(f"{lead.rstrip().rpartition(' ')[2]} {name}'s"):
        return 0
    if fold(name) in MONTHS and cue < ROLE and _is_date(lead, rest, cued=bool(cue)):
        return 0
    if cue < ROLE and _is_trade_name(name, words, lead, rest):
        return 0
    if len(words) == 1 and not is_listed(name) and _CODE_WORD.fullmatch(name):
        return 0
    if cue >= ROLE:
        return cue
    beside_a_person = lead.endswith(("\ufffc and ", "\ufffc or ")) or rest.startswith(" and \ufffc")
    if beside_a_person and (len(words) > 1 or is_listed(name)):
        cue = ENOUGH
    acts = acts_as_person(rest)
    if not (cue or acts) and (_follows_a_brand(lead) or _BARE_POSSESSIVE.match(rest)):
        return 0
    if THING_CALLED.search(lead.lower()) or (len(words) == 1 and not (cue or acts) and _is_compound(name)):
        return 0
    if _is_place(name, lead) and not (acts and is_listed(words[0]) and not _ADDRESS_BEFORE.search(lead)):
        return cue if len(words) == 1 and fold(name) in listed("given_names") else 0
    if len(words) > 1 and not acts and (is_brand(words[0]) and not is_given(words[0])):
        return 0
    if len(words) > 1 and fold(words[-1]) in PREMISES and not (acts or cue):
        return 0
    weight = _likeness(words, initialled=bool(_INITIAL.search(name))) + cue + 2 * acts
    if weight < 0 or (weight == 0 and len(words) > 1):
        return weight
    nearby = text[max(0, start - 100) : end + 100].lower().encode("ascii", "replace")
    in_trade = not TRADE.isdisjoint(nearby.translate(_LETTERS_ONLY).decode().split())
    if in_trade and not (cue or acts) and LIST_OF_GOODS.search(text, max(0, start - 100), start):
        return 0
    if len(words) > 1:
        weight += _setting_of_full_name(words, lead, rest, in_trade=in_trade)
    elif opens_run or re.search(r"(?:^|[.!?:\n] ?)\w+ $", lead):
        weight += _setting_of_one_word(words[0], lead, rest, in_trade=in_trade, cued=bool(cue or acts))
    else:  # The tail of a longer title, as in "Cafe Zoe".
        weight -= 2
    if weight <= 0:
        return weight
    lead = lead.lower().removesuffix("sir ").removesuffix("dame ")
    if VENUE_BEFORE.search(lead, max(0, len(lead) - 20)) or (in_trade and lead.endswith("'s ")):
        weight -= 2 + in_trade * (not acts)
    if not cue and not acts and _is_followed_like_a_business(lead, rest, lone=len(words) == 1):
        return 0
    return weight


def _follows_a_brand(lead: str) -> bool:
    """Things listed together are of one kind."""
    previous = _LISTED_BEFORE.search(lead)
    return bool(previous and is_brand(previous[1]) and not is_given(previous[1]))


def _is_date(lead: str, rest: str, *, cued: bool) -> bool:
    """April and June are months, unless they are spoken to or act as people do."""
    return bool(_TIME_BEFORE.search(lead)) or not (acts_as_person(rest) or (cued and "said" not in lead[-6:]))


def _is_compound(word: str) -> bool:
    """Whether a word that no list holds is two English ones, as Doorcode is."""
    halves = ((word[:cut], word[cut:]) for cut in range(4, len(word) - 3))
    return not is_listed(word) and any(
        all(map(is_english, pair)) and any(map(is_plain_word, pair)) for pair in halves
    )


def _is_trade_name(name: str, words: list[str], lead: str, rest: str) -> bool:
    """Whether this is Enzo Rossi Tailoring or Joe's Pizza, and not Ann Lee's Amazon order."""
    if len(words) > 1 and is_brand(words[-1]) and not is_listed(words[-1]):
        return True
    if any(map(is_plain_word, words[1:])):
        return not (len(words) == 2 and (". " in name or (acts_as_person(rest) and is_given(words[0]))))
    if len(words) > 1 and (owned := re.match(r"'s ([A-Z]\w+)", rest)):
        return not is_brand(owned[1]) and not acts_as_person("'s" + rest[owned.end() :])
    return bool(PART_OF_A_TRADE_NAME.match(rest)) or lead.endswith("& ")


def _is_place(name: str, lead: str) -> bool:
    if fold(name) in listed("places") or lead.endswith(("North ", "South ", "East ", "West ", "New ")):
        return True
    return lead.endswith(" to ") and bool(TRAVEL_BEFORE.search(lead))


def _setting_of_full_name(words: list[str], lead: str, rest: str, *, in_trade: bool) -> int:
    if not in_trade or not all(map(str.isascii, words)):
        return 1
    if THING_BEFORE.search(lead) and not (is_given(words[0]) and is_listed(words[-1])):
        return -1
    if not any(map(is_english, words)) and (SUBJECT_OF.match(rest) or lead.endswith(" to ")):
        return 1
    in_a_list = lead.endswith(" and ") and not any(map(is_listed, words))
    return int(lead.endswith((" for ", " by ", " with ", " from ", " and ", " that ")) and not in_a_list)


def _setting_of_one_word(word: str, lead: str, rest: str, *, in_trade: bool, cued: bool) -> int:
    if cued:
        return 0
    if re.search(r"\d [A-Z][\w ,]*, $", lead) or re.match(r" in [A-Z]|,? [A-Z]{0,2}\d|, [A-Z]{2}\b", rest):
        return -2  # A town or county in an address.
    if rest.startswith(": ") and SPEAKER.search(lead) and not is_english(word):
        return 1 + (not in_trade)
    if not in_trade and is_english(word) and is_given(word) and word.istitle() and fold(word) not in PREMISES:
        return 2 if SUBJECT_OF.match(rest) or re.search(r"[a-z]{2} $", lead) else 0
    if in_trade or is_english(word) or word.isupper():
        return -bool(re.match(r"'s(?! [a-z]{4})", rest))
    if lead.endswith((" from ", " to ", " of ")) and fold(word) not in listed("given_names"):
        return 0
    addressed = re.match(r", (?:can|could|please|you|I)\b", rest) or re.search(r"\b(?:me|you),? $", lead)
    return 1 + bool(addressed or SUBJECT_OF.match(rest))


def _is_followed_like_a_business(lead: str, rest: str, *, lone: bool) -> bool:
    if VENUE_AFTER.match(rest) or GOODS_AFTER.match(rest):
        return True
    return bool(WHEREABOUTS.match(rest) and (lone or ERRAND_BEFORE.search(lead)))


def _likeness(words: list[str], *, initialled: bool) -> int:
    """How much the words look like a name, whatever their setting: 2 is enough."""
    given = fold(words[0]).partition("-")[0] in listed("given_names")
    unusual = [not all(map(is_english, word.split("-"))) for word in words]
    if len(words) == 1:
        if initialled:
            return 1 + (unusual[0] and is_listed(words[0])) - (not is_listed(words[0]) and not unusual[0])
        if not unusual[0]:
            return 0 if given else -2
        return 2 if given and len(words[0]) > 3 and words[0].istitle() else int(is_listed(words[0]))
    if not is_listed(words[-1]) and _DERIVED.search(words[-1]):
        return -1
    if given:
        return 2 if any(unusual) or is_listed(words[-1]) else 0
    if fold(words[-1]) in listed("places") and not is_listed(words[-1]):
        return -1
    if all(unusual):
        return 2 if any(map(is_listed, words)) and not words[0].isupper() else 1
    return int(is_listed(words[-1]) and unusual[-1])


def is_surname_first(match: Match) -> bool:
    """Whether "Okafor, Chidi" is one person, and not a shop and its town."""
    family, given = fold(match["family"]), fold(match["given"])
    lead = match.string[max(0, match.start() - 40) : match.start()]
    more = WORD.findall(match["more"])
    if is_plain_word(given) or is_plain_word(family):
        return False
    if more and not (is_given(given) and all(len(word) == 1 or is_given(word) for word in more)):
        return False
    cue = cue_before(match.string, match.start())
    if cue >= ROLE or (
        is_given(given) and lead.endswith(("Name: ", "name: ")) and not is_business_field(match)
    ):
        return True
    if more:
        return len(more[-1]) == 1 and is_listed(family) and not re.search(r"\b[A-Z]\w+ $", lead)
    return (
        (given in listed("given_names") or (family in listed("family_names") and not is_english(given)))
        and len(given) > 2
        and not (is_english(family) or is_brand(family) or VENUE_BEFORE.search(lead.lower()))
        and not (family in listed("places") and re.match(r",? [A-Z]*\d", after(match, 5)))
        and not re.search(r"\b[A-Z]\w+[ ,]+$", lead)
        and given not in listed("places")
    )
