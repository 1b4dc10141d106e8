"""Tells a person's name from a business, a place or an ordinary word, by weighing its words and setting."""

import re
from collections.abc import Iterator
from functools import cache

from ._lexicon import english, fold, is_english, known_names, listed
from ._name_cues import (
    ERRAND_BEFORE,
    GOODS_AFTER,
    LEAD,
    LIST_OF_GOODS,
    NAME_LABEL,
    NEVER_NAMES,
    NICKNAMES,
    PART_OF_A_TRADE_NAME,
    PARTICLES,
    PERSON_AFTER,
    PERSON_BEFORE,
    PREMISES,
    ROLES,
    SUBJECT_OF,
    THING_BEFORE,
    TITLES,
    TRADE,
    TRAVEL_BEFORE,
    VENUE_AFTER,
    VENUE_BEFORE,
    VENUE_OPENERS,
    WHEREABOUTS,
)
from ._records import is_business_field
from ._rule import Match, Span, after, before

_WORD = re.compile(r"[^\W\d_]+(?:['-](?!s\b)[^\W\d_]+)*")
_CONTRACTION = re.compile(r"(?:n't|'(?:m|d|ll|ve|re|mon))$")
_DERIVED = re.compile(r"(?<=...)(?:able|ness|less|ified|i[sz]ed|i[sz]er)$")
_TITLE_NEARBY = re.compile(rf'\b(?:{"|".join(sorted(TITLES))})\b|name|,\r?\n|": ?"')
_ABBREVIATED_TITLE = re.compile(r"\b\w{2,4}\. $")
_INITIAL = re.compile(r"\b[A-Z]\b")
_CODE_AFTER = re.compile(r"[\d_]|-\d|\.[a-z]|\(\)")
_CODE_WORD = re.compile(r"[A-Z]{2,5}|\w*[a-z][A-Z]\w*[a-z][A-Z]\w*")
_SPEAKER = re.compile(r"(?:^|\n|\d\]? )$")
_NOT_NAMES = NEVER_NAMES | TITLES | ROLES
_INTRODUCERS = ROLES | TITLES
_NEVER_SURNAMES = frozenset(
    {"street", "st", "road", "co", "market", "bar", "bank", "brothers", "sons", "nsw"}
)
_LETTERS_ONLY = bytes(code if chr(code).islower() else ord(" ") for code in range(256))
_ENOUGH = 2
_ROLE = 3
_TITLE = 4


def name_parts(name: str) -> list[str]:
    parts = re.findall(r"[^\W\d_]{2,}", fold(name))
    return [part for part in parts if part not in PARTICLES and part not in TITLES] or parts


def stands_for_person(text: str, start: int, end: int) -> bool:
    """Whether a word from a known person's name means that person here, unlike Baker in Baker Street."""
    word, lead, rest = text[start:end], text[max(0, start - 20) : start], text[end : end + 40]
    following = re.match(r" ([A-Z]\w+)", rest)
    if following and fold(following[1]) in PREMISES:
        return False
    if following and is_english(following[1]) and not _is_listed(following[1]) and following[1].istitle():
        return False
    if PART_OF_A_TRADE_NAME.match(rest):
        return False
    previous = re.search(r"([A-Z]\w+) $", lead)
    if (following and _is_brand(f"{word} {following[1]}")) or (
        previous and _is_brand(f"{previous[1]} {word}")
    ):
        return False
    if not is_english(word):
        return True
    if word.islower():
        return _acts(rest)
    is_a_verb = re.match(r" (?:the|a|an|each|every|it|them|you|us|any)\b", rest) and re.search(
        r"(?:^|[.!?\n]) ?$", lead
    )
    return not is_a_verb and fold(word) not in NEVER_NAMES


def capitalised_names(match: Match) -> Iterator[Span]:
    """The names in a run of capitalised words, which may open with a verb, a role or a title."""
    text = match.string
    run = fold(match[0])
    if run in listed("brands") or (_ordinary_words().issuperset(run.split()) and not _is_titled(match)):
        return
    words = list(_WORD.finditer(text, *match.span()))
    while words and _opens_no_name(words):
        words.pop(0)
    while words and _ends_no_name(words[-1][0]):
        words.pop()
    if not words:
        return
    cue = _cue_before(text, words[0].start())
    if cue >= _ROLE:  # What follows a name in capitals is not more of it: "Mr Okafor Order 12".
        spared = 1 if cue == _ROLE or after(match, 2).strip() not in {"", ".", ",", '"'} else 2
        plain = (i for i, word in enumerate(words) if i >= spared and _is_plain_word(word[0]))
        words = words[: next(plain, len(words))]
    elif before(match, 12).rstrip(" \"':=").endswith("name") and is_business_field(match):
        return
    start, end = words[0].start(), words[-1].end()
    if _weight(text, start, end, cue, opens_run=start == match.start()) >= _ENOUGH:
        yield start, end


def _is_titled(run: Match) -> bool:
    return bool(_TITLE_NEARBY.search(run.string[max(0, run.start() - 20) : run.end()].lower()))


def _ends_no_name(word: str) -> bool:
    return word.islower() or word == "I" or fold(word) in listed("jargon") or _is_contraction(word)


def _is_contraction(word: str) -> bool:
    return "'" in word and bool(_CONTRACTION.search(word.lower()))


def _acts(rest: str) -> bool:
    """Whether what follows is said only of people."""
    return bool(PERSON_AFTER.match(rest.lower()))


def _opens_no_name(words: list[Match]) -> bool:
    first = words[0]
    word = fold(first[0])
    if len(word) == 1 and len(words) > 1:
        return word in "ai" and first.string[first.end()] != "."
    if word in _INTRODUCERS or _is_contraction(word):
        return True
    if not is_english(word) or first[0].islower():
        return False
    if word in listed("given_names") and word not in NEVER_NAMES:
        return False
    titled = _is_titled(first) and _cue_before(first.string, first.start()) == _TITLE
    if word in NEVER_NAMES:
        return not (titled and _is_listed(word))
    return not titled or word in listed("jargon")


def _weight(text: str, start: int, end: int, cue: int, *, opens_run: bool) -> int:
    name, lead, rest = text[start:end], text[max(0, start - 40) : start], text[end : end + 60]
    words = [word for word in _WORD.findall(name) if len(word) > 1 and fold(word) not in PARTICLES]
    if not words or _CODE_AFTER.match(rest):
        return 0
    if cue == _TITLE:
        return 0 if _is_brand(f"{lead.rstrip('. ').rpartition(' ')[2]} {name}") else cue
    if fold(words[0]) in VENUE_OPENERS or name in {"Wi-Fi", "PO Box"}:
        return 0
    if _is_brand(name) and not (cue >= _ROLE and _is_listed(words[0])):
        return 0
    if cue < _ROLE and _is_trade_name(name, words, lead, rest):
        return 0
    if len(words) == 1 and not _is_listed(name) and _CODE_WORD.fullmatch(name):
        return 0
    if cue >= _ROLE:
        return cue
    if lead.endswith(("\ufffc and ", "\ufffc or ")) and (len(words) > 1 or _is_listed(name)):
        cue = _ENOUGH
    acts = _acts(rest)
    if _is_place(name, lead) and not (acts and _is_listed(words[0])):
        return cue if len(words) == 1 and fold(name) in listed("given_names") else 0
    if len(words) > 1 and not acts and (_is_brand(words[0]) and not _is_given(words[0])):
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
    if weight < _ENOUGH:
        return weight
    lead = lead.lower().removesuffix("sir ").removesuffix("dame ")
    if VENUE_BEFORE.search(lead, max(0, len(lead) - 20)) or (in_trade and lead.endswith("'s ")):
        weight -= 2 + in_trade * (not acts)
    if not cue and not acts and _is_followed_like_a_business(lead, rest, lone=len(words) == 1):
        return 0
    return weight


def _is_trade_name(name: str, words: list[str], lead: str, rest: str) -> bool:
    """Whether this is Enzo Rossi Tailoring or Joe's Pizza, and not Ann Lee's Amazon order."""
    if len(words) > 1 and _is_brand(words[-1]) and not _is_listed(words[-1]):
        return True
    if any(map(_is_plain_word, words[1:])):
        return not (len(words) == 2 and (". " in name or (_acts(rest) and _is_given(words[0]))))
    if len(words) > 1 and (owned := re.match(r"'s ([A-Z]\w+)", rest)):
        return not _is_brand(owned[1]) and not _acts("'s" + rest[owned.end() :])
    return bool(PART_OF_A_TRADE_NAME.match(rest)) or lead.endswith("& ")


def _is_place(name: str, lead: str) -> bool:
    if fold(name) in listed("places") or lead.endswith(("North ", "South ", "East ", "West ", "New ")):
        return True
    return lead.endswith(" to ") and bool(TRAVEL_BEFORE.search(lead))


def _setting_of_full_name(words: list[str], lead: str, rest: str, *, in_trade: bool) -> int:
    if not in_trade or not all(map(str.isascii, words)):
        return 1
    if THING_BEFORE.search(lead) and not (_is_given(words[0]) and _is_listed(words[-1])):
        return -1
    if not any(map(is_english, words)) and (SUBJECT_OF.match(rest) or lead.endswith(" to ")):
        return 1
    in_a_list = lead.endswith(" and ") and not any(map(_is_listed, words))
    return int(lead.endswith((" for ", " by ", " with ", " from ", " and ", " that ")) and not in_a_list)


def _setting_of_one_word(word: str, lead: str, rest: str, *, in_trade: bool, cued: bool) -> int:
    if cued:
        return 0
    if re.search(r"\d [A-Z][\w ,]*, $", lead) or re.match(r" in [A-Z]|,? [A-Z]{0,2}\d|, [A-Z]{2}\b", rest):
        return -2  # A town or county in an address.
    if rest.startswith(": ") and _SPEAKER.search(lead) and not is_english(word):
        return 1 + (not in_trade)
    if (
        not in_trade
        and is_english(word)
        and _is_given(word)
        and word.istitle()
        and fold(word) not in PREMISES
    ):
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
            return 1 + (unusual[0] and _is_listed(words[0])) - (not _is_listed(words[0]) and not unusual[0])
        if not unusual[0]:
            return 0 if given else -2
        return 2 if given and len(words[0]) > 3 and words[0].istitle() else int(_is_listed(words[0]))
    if not _is_listed(words[-1]) and _DERIVED.search(words[-1]):
        return -1
    if given:
        return 2 if any(unusual) or _is_listed(words[-1]) else 0
    if fold(words[-1]) in listed("places") and not _is_listed(words[-1]):
        return -1
    if all(unusual):
        return 2 if any(map(_is_listed, words)) and not words[0].isupper() else 1
    return int(_is_listed(words[-1]) and fold(words[-1]) not in PREMISES)


def _cue_before(text: str, start: int) -> int:
    """How strongly the words before say that a person follows: a title or label, a role, a verb, or not."""
    lead = text[max(0, start - 32) : start]
    if not lead or (lead.endswith(". ") and not _ABBREVIATED_TITLE.search(lead)):
        return 0
    previous = LEAD.search(lead, max(0, len(lead) - 24))
    word, gap = (fold(previous[1]), previous[2]) if previous else ("", "")
    if word in TITLES and gap in {" ", ". ", "."} and previous:
        measure = word in {"ms", "dr"} and re.search(r"\d[\w ]{0,14}$", lead[: previous.start()])
        if not (measure and gap != " ") and not (word == "miss" and previous[1].islower()):
            return _TITLE
    lead = lead.lower()
    if ("name" in lead or "\n" in lead or '"' in lead) and NAME_LABEL.search(lead):
        return _TITLE
    if word in ROLES and "." not in gap:
        return _ROLE
    return _ENOUGH if word and PERSON_BEFORE.search(lead) else 0


def lower_case_names(match: Match) -> Iterator[Span]:
    """Without capitals, a name needs a word that is not English, or both a cue and a listed name."""
    text, given = match.string, listed("given_names")
    spelt = set(match[0].split())
    candidates = spelt if "mr" in spelt or "mrs" in spelt else spelt - _ordinary_words()
    if not candidates:
        return
    words = list(_WORD.finditer(text, *match.span()))
    taken = 0
    for index, first in enumerate(words):
        if first[0] not in candidates:
            continue
        word = fold(first[0])
        if first.start() < taken or word in _NOT_NAMES or len(word) < 2 or _is_contraction(word):
            continue
        if word in PARTICLES or (index and words[index - 1][0] in PARTICLES):
            continue
        ordinary = word in english()
        if ordinary and len(word) < 3:
            continue
        if ordinary and word not in given and not (index and words[index - 1][0] in {"mr", "mrs"}):
            continue
        if not ordinary and all(map(is_english, re.split(r"['-]", word.removesuffix("n't")))):
            continue
        tail = _surnames(words[index + 1 : index + 5])
        start, end = first.start(), (tail[-1] if tail else first).end()
        if not tail and (len(word) < 3 or (ordinary and not (word in NICKNAMES or _is_titled(first)))):
            continue
        cue, acts = _cue_before(text, start), _acts(text[end : end + 60])
        if text.startswith(": ", end) and word in given and _SPEAKER.search(text[max(0, start - 3) : start]):
            acts = True
        if not (cue or ordinary) and word in given and len(word) > 3:
            cue = text.endswith((" with ", " w/ ", " for "), 0, start)
        name = text[start:end]
        if _is_brand(name) or _is_brand(word) or (fold(name) in listed("places") and cue < _ROLE):
            continue
        if ordinary:
            strange = any(not is_english(part[0]) for part in tail)
            related = cue == _ROLE and not tail and word in NICKNAMES
            found = (
                cue == _TITLE or related or (tail and (cue or acts or (strange and _is_listed(tail[-1][0]))))
            )
        elif tail:
            found = cue or acts or (word in given and _is_listed(tail[-1][0]))
        else:
            found = (
                cue == _TITLE
                or ((word in given or _is_listed(word)) and (cue or acts))
                or (cue == _ROLE and (acts or _is_listed(word)))
            )
        if not found:
            continue
        following = words[index + len(tail) + 1 :][:1]
        venue = (following and following[0][0] in PREMISES) or VENUE_BEFORE.search(
            text[max(0, start - 20) : start].lower()
        )
        if cue or not venue:
            taken = end
            yield start, end


def _surnames(words: list[Match]) -> list[Match]:
    names: list[Match] = []
    for match in words:
        word = fold(match[0])
        if word not in PARTICLES:
            plain = all(map(is_english, re.split(r"['-]", word.removesuffix("n't"))))
            if word in NEVER_NAMES or len(word) < 2 or PERSON_AFTER.match(f" {word}"):
                break
            if plain and (names or word not in listed("family_names")):
                break
        names.append(match)
    while names and names[-1][0] in PARTICLES:
        names.pop()
    return names


def is_surname_first(match: Match) -> bool:
    """Whether "Okafor, Chidi" is one person, and not a shop and its town."""
    family, given = fold(match["family"]), fold(match["given"])
    lead = match.string[max(0, match.start() - 40) : match.start()]
    if _is_plain_word(given) or _is_plain_word(family):
        return False
    if _cue_before(match.string, match.start()) >= _ROLE:
        return True
    return (
        (given in listed("given_names") or (family in listed("family_names") and not is_english(given)))
        and len(given) > 2
        and not (is_english(family) or _is_brand(family) or VENUE_BEFORE.search(lead.lower()))
        and not (family in listed("places") and re.match(r",? [A-Z]*\d", after(match, 5)))
        and not re.search(r"\b[A-Z]\w+[ ,]+$", lead)
        and given not in listed("places")
    )


def _is_listed(word: str) -> bool:
    return fold(word).rpartition("-")[2].replace("'", "") in known_names()


def _is_given(word: str) -> bool:
    return fold(word) in listed("given_names")


def _is_plain_word(word: str) -> bool:
    return fold(word) in _plain_words()


@cache
def _plain_words() -> frozenset[str]:
    """Words that are nobody's name."""
    return ((english() | PREMISES) - known_names() - PARTICLES) | _NEVER_SURNAMES


@cache
def _ordinary_words() -> frozenset[str]:
    """Words that open a name only after a title or label."""
    return (english() - listed("given_names")) | _NOT_NAMES


def _is_brand(name: str) -> bool:
    return fold(name) in listed("brands")
