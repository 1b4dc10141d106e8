"""Scores the model-labelled cases in cases/: one to a line, with what must go in «guillemets»."""

import re
from pathlib import Path
from random import Random
from typing import NamedTuple

from .values import fill, unmark


class Result(NamedTuple):
    marked: str
    output: str
    removed: list[bool]
    """For each marked value, whether every letter and digit of it went."""
    kept: list[bool]
    """For each unmarked word, whether it stayed."""


def load(name, seed=0):
    lines = (Path(__file__).parent / "cases" / f"{name}.txt").read_text("utf-8").splitlines()
    return [fill(line.replace("\\n", "\n"), Random(f"{seed}{line}")) for line in lines]


def judge(redactor, marked):
    text = unmark(marked)
    redacted = redactor.redact(text)
    gone = {position for finding in redacted.findings for position in range(finding.start, finding.end)}
    removed, kept, offset = [], [], 0
    for index, part in enumerate(re.split("[«»]", marked)):
        words = [
            set(range(offset + word.start(), offset + word.end())) for word in re.finditer(r"[^\W_]+", part)
        ]
        if index % 2:
            removed.append(all(word <= gone for word in words))
        else:
            kept += [not word & gone for word in words]
        offset += len(part)
    return Result(marked, redacted.text, removed, kept)
