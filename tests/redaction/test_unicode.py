import sys
import unicodedata
from unittest.mock import patch

import pytest

from handoff_sdk.redaction._unicode import normalize


@pytest.mark.parametrize("form", ["NFC", "NFKC", "NFKD"])
def test_real_text_is_normalised_as_the_standard_library_does(form):
    text = "Cafe\u0301 \ufb01ve Vie\u0302\u0323t \u1112\u1161\u11ab \uff76\uff9e " + "\u2014" * 70 + "e\u0301"
    assert normalize(form, text) == unicodedata.normalize(form, text)


def test_no_long_run_of_any_mark_is_sorted_whole():
    characters = map(chr, range(sys.maxunicode + 1))
    marks = "".join(
        each for each in characters if unicodedata.combining(unicodedata.normalize("NFKD", each)[0])
    )
    with patch.object(unicodedata, "normalize", wraps=unicodedata.normalize) as sort:
        normalize("NFKD", marks)
    assert max(len(call.args[1]) for call in sort.call_args_list) == 30
