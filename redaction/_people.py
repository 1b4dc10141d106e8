"""Tells a person's name from a business, a place or an ordinary word, by weighing its words and setting."""

import re
from collections.abc import Iterator

from ._lexicon import fold, is_english, listed
from ._name_cues import (
    ERRAND_BEFORE,
    LEAD,
    NAME_LABEL,
    NEVER_NAMES,
    PART_OF_A_TRADE_NAME,
    PARTICLES,
    PERSON_AFTER,
    PERSON_BEFORE,
    PREMISES,
    ROLES,
    TITLES,
    VENUE_AFTER,
    VENUE_BEFORE,
)
from ._rule import Match, Span, after

_WORD = re.compile(r"[^\W\d_]+(?:['-](?!s\b)[^\W\d_]+)*")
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
        return bool(PERSON_AFTER.match(rest))
    is_a_verb = re.match(r" (?:the|a|an|each|every|it|them|you|us|any)\b", rest) and re.search(
        r"(?:^|[.!?\n]) ?$", lead
    )
    return not is_a_verb and fold(word) not in NEVER_NAMES


def capitalised_names(match: Match) -> Iterator[Span]:
    """The names in a run of capitalised words, which may open with a verb, a role or a title."""
    text = match.string
    words = list(_WORD.finditer(text, *match.span()))
    if _is_brand(match[0]) or (all(_is_plain_word(word[0]) for word in words) and not _is_titled(match)):
        return
    while words and (_opens_no_name(words) or (len(words) > 1 and fold(words[0][0]) in ROLES | TITLES)):
        words.pop(0)
    while words and (words[-1][0].islower() or words[-1][0] == "I" or fold(words[-1][0]) in listed("jargon")):
        words.pop()
    if not words:
        return
    cue = _cue_before(text, words[0].start())
    if cue >= _ROLE:  # What follows a name in capitals is not more of it: "Mr Okafor Order 12".
        words = words[: next((i for i, w in enumerate(words) if i and _is_plain_word(w[0])), len(words))]
    start, end = words[0].start(), words[-1].end()
    if _weight(text, start, end, cue, opens_run=start == match.start()) >= _ENOUGH:
        yield start, end


def _is_titled(run: Match) -> bool:
    nearby = run.string[max(0, run.start() - 16) : run.end()]
    return bool(re.search(r"(?:\b(?:M[rsx]|Mrs|Miss|Dr|Prof)\b|[Nn]ame)", nearby))


def _opens_no_name(words: list[Match]) -> bool:
    first = words[0]
    word = fold(first[0])
    if len(word) == 1 and len(words) > 1:
        return word in "ai" and first.string[first.end()] != "."
    if word in ROLES or word in TITLES:
        return True
    if not is_english(word) or first[0].islower():
        return False
    titled = first.start() > 0 and _cue_before(first.string, first.start()) == _TITLE
    if word in NEVER_NAMES:
        return not (titled and _is_listed(word))
    return not (word in listed("given_names") or (titled and word not in listed("jargon")))


def _weight(text: str, start: int, end: int, cue: int, *, opens_run: bool) -> int:
    name, lead, rest = text[start:end], text[max(0, start - 40) : start], text[end : end + 60]
    words = [word for word in _WORD.findall(name) if len(word) > 1 and fold(word) not in PARTICLES]
    if not words or rest[:1].isdigit() or rest[:1] == "_" or re.match(r"-\d|\.[a-z]|\(\)", rest):
        return 0
    if cue == _TITLE:
        return 0 if _is_brand(f"{lead.rstrip('. ').rpartition(' ')[2]} {name}") else cue
    if fold(words[0]) in {"casa", "chez", "rue", "calle", "santa", "san"} or name == "Wi-Fi":
        return 0
    if _is_brand(name) and not (cue >= _ROLE and _is_listed(words[0])):
        return 0
    if any(map(_is_plain_word, words[1:])) or PART_OF_A_TRADE_NAME.match(rest) or lead.endswith("& "):
        return 0
    if (
        len(words) == 1
        and not _is_listed(name)
        and re.fullmatch(r"[A-Z]{2,5}|\w*[a-z][A-Z]\w*[a-z][A-Z]\w*", name)
    ):
        return 0
    if cue >= _ROLE:
        return cue
    if lead.endswith(("\ufffc and ", "\ufffc or ")) and (len(words) > 1 or _is_listed(name)):
        cue = _ENOUGH
    if fold(name) in listed("places") and not (_is_listed(words[0]) and PERSON_AFTER.match(rest)):
        return cue if len(words) == 1 and fold(name) in listed("given_names") else 0
    acts = bool(PERSON_AFTER.match(rest))
    if len(words) > 1 and fold(words[-1]) in PREMISES and not (acts or cue):
        return 0
    weight = _likeness(words, initialled=bool(re.search(r"\b[A-Z]\b", name))) + cue + 2 * acts
    if len(words) > 1 and re.search(r"\b(?:for|by|with|from|and|that) $", lead):
        weight += 1
    elif len(words) > 1 and lead.endswith(" to "):
        weight += not any(map(is_english, words))
    if len(words) == 1 and not opens_run and not re.search(r"(?:^|[.!?:\n] ?)\w+ $", lead):
        weight -= 2  # The tail of a longer title, as in "Cafe Zoe".
    if len(words) > 1 and not name.isascii():
        weight += 1
    elif len(words) > 1 and re.match(r" (?:[a-z]+ed|is|was|has|had|can|could|did|will|from)\b", rest):
        weight += not any(map(is_english, words))
    if VENUE_BEFORE.search(lead.removesuffix("Sir ").removesuffix("Dame ")):
        weight -= 2
    if VENUE_AFTER.match(rest) and not cue:
        weight -= 2
    elif re.match(r", (?:Unit )?\d+\w? [A-Z]", rest) and not cue:
        weight -= 2 if len(words) == 1 or ERRAND_BEFORE.search(lead) else 0
    if len(words) == 1 and not (cue or acts) and re.search(r"\d [A-Z][\w ,]*, $", lead):
        weight -= 2  # A town or county in an address.
    if (
        len(words) == 1
        and not cue
        and re.match(r"'s(?! [a-z]{4})| in [A-Z]|,? [A-Z]{1,2}\d|, [A-Z]{2}\b", rest)
    ):
        weight -= 1
    return weight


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
    previous = LEAD.search(lead, max(0, len(lead) - 24))
    word, gap = (fold(previous[1]), previous[2]) if previous else ("", "")
    if word in TITLES and gap in {" ", ". ", "."} and previous:
        measure = word in {"ms", "dr"} and re.search(r"\d[\w ]{0,14}$", lead[: previous.start()])
        if not (measure and gap != " ") and not (word == "miss" and previous[1].islower()):
            return _TITLE
    if re.search(r'[Nn]ame|NAME|[\n"]', lead) and NAME_LABEL.search(lead):
        return _TITLE
    if word in ROLES and "." not in gap:
        return _ROLE
    return _ENOUGH if word and PERSON_BEFORE.search(lead) else 0


def lower_case_names(match: Match) -> Iterator[Span]:
    """Without capitals, a name needs a word that is not English, or both a cue and a listed name."""
    text, given = match.string, listed("given_names")
    spelt = set(match[0].split())
    if spelt <= listed("english") and spelt.isdisjoint(given):
        return
    words = list(_WORD.finditer(text, *match.span()))
    taken = 0
    for index, first in enumerate(words):
        word = fold(first[0])
        if first.start() < taken or word in NEVER_NAMES or word in TITLES or word in ROLES or len(word) < 3:
            continue
        if word in PARTICLES or (index and words[index - 1][0] in PARTICLES):
            continue
        ordinary = is_english(word)
        if ordinary and word not in given and not (index and words[index - 1][0] in {"mr", "mrs"}):
            continue
        if not ordinary and all(map(is_english, re.split(r"['-]", word.removesuffix("n't")))):
            continue
        tail = _surnames(words[index + 1 : index + 5])
        start, end = first.start(), (tail[-1] if tail else first).end()
        cue, acts = _cue_before(text, start), bool(PERSON_AFTER.match(text, end, end + 60))
        name = text[start:end]
        if _is_brand(name) or _is_brand(word) or (fold(name) in listed("places") and cue < _ROLE):
            continue
        if ordinary:
            strange = any(not is_english(part[0]) for part in tail)
            found = cue == _TITLE or (tail and (cue or acts or (strange and _is_listed(tail[-1][0]))))
        elif tail:
            found = cue or acts or (word in given and _is_listed(tail[-1][0]))
        else:
            found = (
                cue == _TITLE
                or ((word in given or _is_listed(word)) and (cue or acts))
                or (cue == _ROLE and (acts or _is_listed(word)))
            )
        following = words[index + len(tail) + 1 :][:1]
        venue = (following and following[0][0] in PREMISES) or VENUE_BEFORE.search(
            text[max(0, start - 30) : start]
        )
        if found and (cue or not venue):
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
    if _cue_before(match.string, match.start()) >= _ROLE:
        return not _is_plain_word(given) and not _is_plain_word(family)
    return (
        (given in listed("given_names") or (family in listed("family_names") and not is_english(given)))
        and len(given) > 2
        and not (is_english(family) or _is_brand(family) or VENUE_BEFORE.search(lead))
        and not (family in listed("places") and re.match(r",? [A-Z]*\d", after(match, 5)))
        and not re.search(r"\b[A-Z]\w+[ ,]+$", lead)
        and given not in listed("places")
    )


def _is_listed(word: str) -> bool:
    word = fold(word).rpartition("-")[2].replace("'", "")
    return word in listed("given_names") or word in listed("family_names")


def _is_plain_word(word: str) -> bool:
    if fold(word) in PREMISES:
        return not _is_listed(word) or fold(word) in {"street", "st", "road", "co", "market", "bar", "bank"}
    return len(word) > 1 and is_english(word) and not _is_listed(word) and fold(word) not in PARTICLES


def _is_brand(name: str) -> bool:
    return fold(name) in listed("brands")
