"""People's names. These rules find candidates, and the modules they import weigh them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .._capitalised_names import capitalised_names, is_surname_first
from .._lexicon import fold, is_english, listed
from .._lower_case_names import lower_case_names
from .._name_cues import PARTICLES, ROLES
from .._name_words import NOT_NAMES, WORD, is_brand, is_given, is_listed, is_plain_word
from .._rule import Match, Rule, Span

_UPPER = "".join(c for c in map(chr, [*range(0x41, 0x530), *range(0x1E00, 0x1F00)]) if c.isupper())
_REST = r"[^\W\d_]{0,30}(?:['-](?!s\b)[^\W\d_]{1,30}){0,3}"
_WORD = rf"(?:(?:al|el|d)['-])?[{_UPPER}]{_REST}"
# Opening with a set of characters lets the engine skip ahead, so the checks look back from the first one.
_FIRST_WORD = (
    rf"[{_UPPER}ade](?<![\w/\\.-].)"
    rf"(?:(?<=[A-Z])\. ?(?:[A-Z]\. ?){{0,2}}{_WORD}|(?<![ade]){_REST}|(?:(?<!d)l|(?<=d))['-][A-Z]{_REST})"
)
_INITIALS = r"(?:[A-Z]\. ?){0,3}"
_PARTICLES = rf"(?:(?:{'|'.join(sorted(PARTICLES))}) ){{1,2}}"
_JOIN = rf"(?:(?<= [A-Z])\.)? (?:(?=[a-z]){_PARTICLES})?"
CAPITALISED_RUN = rf"{_FIRST_WORD}(?:{_JOIN}{_INITIALS}{_WORD}){{0,7}}"
_PERSON_COLUMN = (
    rf"(?i)(?:(?:first|last|full|sur|given|family|{'|'.join(sorted(ROLES))})[ _]?)?name"
    r"|customer|client|passenger|guest|patient|tenant|recipient|attendee|resident"
)


def _name_column(match: Match) -> Iterator[Span]:
    """The cells under a heading that means a person. A bare "name" does so only beside personal columns."""
    separator = match["separator"]
    headings = [heading.strip(' "\r') for heading in match["head"].split(separator)]
    personal = re.search(r"(?i)e-?mail|phone|mobile|dob|birth", match["head"])
    columns = {
        index
        for index, heading in enumerate(headings)
        if re.fullmatch(_PERSON_COLUMN, heading) and (personal or heading.lower() != "name")
    }
    if not columns:
        return
    for row in re.compile(r"(?<=\n).*").finditer(match.string, match.end()):
        line, start = row[0], row.start()
        cells = line.split(separator)
        if len(cells) != len(headings) or line == match["head"]:
            return
        for index, cell in enumerate(cells):
            if index in columns and (
                name := re.fullmatch(r"[ \"]*([^\W\d_](?:[^\d\"]*[^\W\d_])?)[ \"\r]*", cell[:80])
            ):
                yield start + name.start(1), start + name.end(1)
            start += len(cell) + 1


def _is_name_field(match: Match) -> bool:
    words = WORD.findall(match["v"])
    if is_brand(match["v"]) or NOT_NAMES.issuperset(map(str.lower, words)):
        return False
    if match["part"]:
        return not (match["v"].islower() and all(map(is_plain_word, words)))
    later = [word for word in words[1:] if len(word) > 1]
    return bool(later) and any(map(is_listed, words)) and not any(map(is_plain_word, later))


def _names_in_file_name(match: Match) -> Iterator[Span]:
    for given, family in pairwise(re.compile(r"[^\W\d_]+").finditer(match.string, *match.span())):
        name = f"{given[0]} {family[0]}"
        unusual = not (is_english(given[0]) or is_brand(name) or fold(name) in listed("places"))
        if unusual and len(given[0]) > 2 and is_given(given[0]) and is_listed(family[0]):
            yield given.start(), family.end()


RULES = (
    Rule(
        "capitalised_name",
        "name",
        triggers="",
        pattern=CAPITALISED_RUN,
        locate=capitalised_names,
        hides=(
            "Customer «Ngozi Eze» is waiting",
            "Dr «Young» has the results",
            "We owe «Maria de la Cruz» an answer",
            "«Thandeka Mbatha» wants a refund",
            "Ask for «Dave» at the counter",
            "tenant: «J. R. Okafor»",
            '"lastName": "«Stone»"',
        ),
        keeps=(
            "Visit Henry Adams Opticians on Mill Lane",
            "Is Robert Dyas in Milton Keynes open?",
            "Photograph the statue of Mary Seacole",
            "Ask at Customer Services",
            "Will the Rose and Crown open in May?",
            "Send X-Amz-Signature, X-Api-Key and Ocp-Apim-Subscription-Key",
            "IBAN: see the invoice",
            "Where is the SIM PUK printed?",
            "Keypad is by the door. Doorcode was changed.",
            "the wifi is called Backroom",
        ),
    ),
    Rule(
        "quoted_name_field",
        "name",
        triggers="\":|':|=\"|='",
        pattern=(
            rf"(?i)(?<![a-z])(?:(?P<part>first|last|full|given|family|middle|sur)[_ -]?name"
            rf"|(?:{'|'.join(sorted(ROLES))})(?:[_ -]?name)?)\\{{0,6}}[\"']? ?[:=] ?\\{{0,6}}[\"']"
            r"(?P<v>[^\W\d_]{1,30}(?:(?:[,.]? |['-])[^\W\d_]{1,30}){0,4})\.?\\{0,6}[\"']"
        ),
        accept=_is_name_field,
        hides=(
            '{"customer":"«Piers Lockhart»"}',
            r'{\\"tenant\\": \\"«Ellery, Martin K».\\"}',
            "first_name='«wren»'",
        ),
        keeps=('{"customer": "not found", "user": "admin", "first_name": "required"}',),
    ),
    Rule(
        "name_in_a_file_name",
        "name",
        triggers=".pdf|.doc|.jp|.png|.xls|.csv|.txt|.eml",
        pattern=r"(?i)(?<![\w-])[\w-]{5,100}\.(?:pdf|docx?|jpe?g|png|xlsx?|csv|txt|eml)\b",
        locate=_names_in_file_name,
        hides=("saved as «marek_zielinski»_complaint.pdf",),
        keeps=("see rose_garden_menu.pdf and robert-dyas-front.jpg",),
    ),
    Rule(
        "ticketed_name",
        "name",
        triggers="/",
        pattern=(
            r"\b[A-Z]{2,30}/[A-Z]{2,30}(?= (?:MRS?|MS|MISS)\b)|(?<=(?:uest"
            r"|nger): )[A-Z]{2,30}/[A-Z]{2,30}\b"
        ),
        hides=("ticket for «OKAFOR/ADA» MS",),
    ),
    Rule(
        "surname_first",
        "name",
        triggers=", ",
        pattern=(
            rf"(?P<family>[{_UPPER}](?<![\w-].)(?<![A-Z][a-z] .){_REST}), "
            rf"(?P<given>{_WORD})(?P<more>(?: (?!I\b){_WORD}){{0,2}})(?! (?!I\b)[A-Z]|[\w'])"
        ),
        accept=is_surname_first,
        hides=(
            "next is «Kowalczyk, Marta»",
            "Customer: «Ellery, Martin K». wants a refund",
            "Patient: «BAKER, ROSE ANNE» was late",
        ),
        keeps=("Halfords, Chester",),
    ),
    Rule(
        "lower_case_name",
        "name",
        triggers="",
        pattern=(
            rf"(?<![\w/\\.@'-])(?![{_UPPER}])[^\W\d_]{{1,30}}"
            rf"(?:[ '-](?![{_UPPER}])[^\W\d_]{{1,30}})*(?![\w@/]|\.\w)"
        ),
        locate=lower_case_names,
        hides=(
            "hi my name is «tariq» and it broke",
            "pls refund «anna kowalski» today",
            "spoke to «priyanka» at 3pm, she says the cafe shut in june",
            "emailed «thandeka» but he is away",
            "at 3 ms «okafor» rang",
        ),
        keeps=(
            "the customer will call back",
            "go to john lewis in leeds",
            "customer wants a refund",
            "retried 3 times with 2000 ms backoff",
        ),
    ),
    Rule(
        "name_in_another_script",
        "name",
        triggers="??",
        pattern=(
            rf"(?i)(?:\bname|_name|\b(?:mrs?|ms|{'|'.join(sorted(ROLES))}))[\"' :=,.(]{{1,5}}"
            r"(?P<v>[\u0590-\u1dff\u3040-\ud7af]{1,20}(?: [\u0590-\u1dff\u3040-\ud7af]{1,20}){0,3})"
        ),
        hides=("customer «王小明» is waiting",),
    ),
    Rule(
        "name_before_an_honorific",
        "name",
        triggers="??",
        pattern=r"(?P<v>[\u3005\u4e00-\u9fff]{2,6})(?<!お客) ?(?:さん|様|先生|女士|小姐)",
        hides=("連絡先 «佐々木美咲» さん",),
        keeps=("お客様",),
    ),
    Rule(
        "name_column",
        "name",
        triggers="\n",
        pattern=r"(?m)^(?P<head>[A-Za-z_ \"]{0,40}(?P<separator>[,;|\t])[A-Za-z_ \",;|\t\r]{1,400})$",
        locate=_name_column,
        hides=("id,customer,total\n7,«sky blue»,12",),
        keeps=("sku,name,price\n7,sky blue,12",),
    ),
)
