"""The pictures in a submission. Each file is decoded once, in a child process, for all the checks."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from weakref import WeakKeyDictionary

from pydantic import ConfigDict, TypeAdapter

from handoff_sdk.judging.decoding import Picture, decode
from handoff_sdk.judging.evidence import CannotTell, CouldNotCheck, Evidence, EvidenceFile
from handoff_sdk.judging.process_pool import ProcessPool
from handoff_sdk.judging.time_limit import time_limit

DECODE_SECONDS = 30
SUBMISSION_SECONDS = 120
#: A progressive CMYK JPEG at the limit of pixels needs 610 of these.
DECODE_MEMORY_MB = 768

log = logging.getLogger("handoff_sdk")

decoders = ProcessPool(2, ceiling=4, slow_seconds=1, seconds=DECODE_SECONDS, memory_mb=DECODE_MEMORY_MB)
#: A picture, a doubt, our failure, or None for a file that is no image.
_decoded: WeakKeyDictionary[EvidenceFile, Picture | str | CouldNotCheck | None] = WeakKeyDictionary()


@dataclass(frozen=True)
class DecodedPhotos:
    pictures: list[Picture]
    #: For each file that may be a photo but is past a limit or unreadable, why.
    doubts: list[str]
    #: Why we failed to look at a file, if we did.
    failure: str | None

    def require_all(self) -> None:
        """For a verdict that one more photo could change."""
        if self.failure:
            raise CouldNotCheck(self.failure)


def decode_photos(evidence: Evidence) -> DecodedPhotos:
    with time_limit(SUBMISSION_SECONDS):
        found = [file.problem or _look_at(file) for file in evidence.files]
    return DecodedPhotos(
        pictures=[each for each in found if isinstance(each, Picture)],
        doubts=[each for each in found if isinstance(each, str)],
        failure=next((str(each) for each in found if isinstance(each, CouldNotCheck)), None),
    )


def decode_in(pool: ProcessPool, read: Callable[[], bytes]) -> Picture | None:
    return pool.call(decode, read, returns=_picture_type())


@cache
def _picture_type() -> TypeAdapter[Picture | None]:
    return TypeAdapter(Picture | None, config=ConfigDict(val_json_bytes="base64"))


def _look_at(file: EvidenceFile) -> Picture | str | CouldNotCheck | None:
    if file not in _decoded:
        try:
            _decoded[file] = decode_in(decoders, file.read)
        except CannotTell as doubt:
            _decoded[file] = str(doubt)
        except Exception as error:
            is_ours = isinstance(error, CouldNotCheck)
            cause = str(error) if is_ours else f"Reading a file raised {type(error).__name__}."
            log.warning("A file could not be decoded. %s", cause)
            # A new exception, since the caught one's traceback would keep the file alive.
            _decoded[file] = CouldNotCheck(cause)
    return _decoded[file]
