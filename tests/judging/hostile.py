"""Small files that take a great deal of time or memory to decode."""

import io
from functools import cache

from PIL import Image

_SCAN, _END = b"\xff\xda", b"\xff\xd9"


def huge_jpeg(*, repeats=0):
    """Progressive and CMYK, at 10300 by 7750, with its last scan repeated."""
    body = _plain().removesuffix(_END)
    return body + body[body.rindex(_SCAN) :] * repeats + _END


@cache
def _plain():
    buffer = io.BytesIO()
    Image.new("CMYK", (10300, 7750), "grey").save(buffer, "JPEG", progressive=True)
    return buffer.getvalue()
