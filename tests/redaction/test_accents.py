"""An accent is one character or two, depending on where the text was typed. Both read the same."""

import json
from itertools import product
from unicodedata import normalize
from urllib.parse import quote

import pytest

from handoff_sdk.redaction import Redactor

FORMS = ("NFC", "NFD")
WORDS = ["café zéphyr", "đặng", "김민준", "がっこう", "йод", "கொடி"]


@pytest.mark.parametrize("word", WORDS)
@pytest.mark.parametrize(("in_text", "as_named"), list(product(FORMS, repeat=2)))
def test_a_named_value_goes_however_each_side_spells_it(word, in_text, as_named):
    text, named = normalize(in_text, f"about {word} today"), [normalize(as_named, word)]
    assert Redactor().redact(text, private=named).text == "about [PRIVATE_1] today"
    assert Redactor(terms=named).redact(text).text == "about [PRIVATE_1] today"
    assert Redactor(patterns=named).redact(text).text == "about [PRIVATE_1] today"
    assert Redactor(secrets=named).redact(text).text == "about [CREDENTIAL_1] today"


@pytest.mark.parametrize("escape", [quote, lambda word: json.dumps(word)[1:-1]])
def test_an_escaped_accent_joins_its_letter(escape):
    text = f"about {escape(normalize('NFD', 'zéphyré'))} today"
    assert Redactor().redact(text, private=["zéphyré"]).text == "about [PRIVATE_1] today"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask Zoë Brontë at Café Nero", "Ask [NAME_1] at Café Nero"),
        ("password: sécrèté and more", "password: [PASSWORD_1] and more"),
        ("Ask Mrs Adéọ\u0301lẹ\u0300 today", "Ask Mrs [NAME_1] today"),
    ],
)
def test_a_last_accent_goes_with_its_word_and_the_rest_stays_as_typed(form, text, expected):
    assert Redactor().redact(normalize(form, text)).text == normalize(form, expected)


@pytest.mark.parametrize(("in_text", "as_named"), list(product(FORMS, repeat=2)))
def test_a_public_name_stays_however_each_side_spells_it(in_text, as_named):
    text = normalize(in_text, "Ask for Zoë Brontë")
    assert Redactor().redact(text, public=[normalize(as_named, "Zoë Brontë")]).text == text
