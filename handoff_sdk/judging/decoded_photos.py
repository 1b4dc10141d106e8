"""The pictures in a submission. Each file is decoded once, however many checks look at it."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from handoff_sdk.judging.decoding import CannotTell, Picture, decode
from handoff_sdk.judging.evidence import Evidence, EvidenceFile
from handoff_sdk.judging.memory import one_large_file

DECODE_SECONDS = 30
_UNCHECKED = "A file could not be checked."

log = logging.getLogger("handoff_sdk")

#: A picture, a doubt, or None for a file that is no image.
_decoded: WeakKeyDictionary[EvidenceFile, Picture | str | None] = WeakKeyDictionary()
# One thread and not a lock: the allocator keeps each thread's freed pixels for that thread alone.
# They are keyed by process because a thread does not survive a fork.
_decoders: dict[int, ThreadPoolExecutor] = {}


@dataclass(frozen=True)
class DecodedPhotos:
    pictures: list[Picture]
    #: For each file that may be a photo but could not be looked at, why not.
    doubts: list[str]


def decode_photos(evidence: Evidence) -> DecodedPhotos:
    found = [file.problem or _look_at(file) for file in evidence.files]
    return DecodedPhotos(
        pictures=[each for each in found if isinstance(each, Picture)],
        doubts=[each for each in found if isinstance(each, str)],
    )


def _look_at(file: EvidenceFile) -> Picture | str | None:
    if file not in _decoded:
        decoder = _decoders.setdefault(os.getpid(), ThreadPoolExecutor(1, "handoff-decode"))
        job = decoder.submit(_decode, file)
        try:
            _decoded[file] = job.result(DECODE_SECONDS)
        except CannotTell as doubt:
            _decoded[file] = str(doubt)
        except Exception as error:
            job.cancel()
            if isinstance(error, TimeoutError) and _decoders.get(os.getpid()) is decoder:
                # Its thread may be stuck for good, and later files must not queue behind it.
                _decoders.pop(os.getpid(), None)
            log.warning("Decoding a file raised %s.", type(error).__name__)
            _decoded[file] = _UNCHECKED
    return _decoded[file]


def _decode(file: EvidenceFile) -> Picture | None:
    with one_large_file():
        return decode(file.read())
