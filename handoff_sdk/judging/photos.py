"""The check that counts photos. A file counts only if it really decodes."""

import hashlib
import io

from handoff_sdk.checks import Photos
from handoff_sdk.core.records import CheckResult
from handoff_sdk.judging.evidence import Evidence, EvidenceFile

MAX_PIXELS = 64_000_000


class _CannotTell(Exception):
    """The file may well be a photo, but it cannot be looked at."""


def judge_photos(spec: Photos, evidence: Evidence) -> CheckResult:
    pictures, doubts = set(), []
    for file in evidence.files:
        try:
            pictures.add(_picture(file, spec.min_side_px))
        except _CannotTell as doubt:
            doubts.append(str(doubt))
    count = len(pictures - {None})
    if count >= spec.min:
        return CheckResult(type=spec.type, verdict="pass", reason=f"Photos sent: {count}.")
    if doubts:
        return CheckResult(type=spec.type, verdict="unsure", reason=doubts[0])
    reason = (
        f"The listing asks for {spec.min} photo{'s' * (spec.min > 1)}, and {count or 'none'} counted. "
        f"Each must be a different picture, at least {spec.min_side_px} pixels on its shorter side."
    )
    return CheckResult(type=spec.type, verdict="fail", reason=reason)


def _picture(file: EvidenceFile, min_side_px: int) -> bytes | None:
    """A digest of the file's pixels, or None if it is no photo of the size asked."""
    from PIL import Image

    if file.problem:
        raise _CannotTell(file.problem)
    content = file.read()
    if content[4:8] == b"ftyp" and b"meta" in content[:128] and b"mdat" in content:
        raise _CannotTell("A photo is in a format that cannot be read here.")
    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if min(image.size) < min_side_px:
                return None
            image.thumbnail((256, 256))
            return hashlib.sha256(image.convert("RGB").tobytes()).digest()
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise _CannotTell("A photo has too many pixels to be checked.") from None
    except (OSError, SyntaxError, ValueError):
        return None
