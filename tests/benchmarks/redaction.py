"""Scores the redactor on the model-labelled cases, and shows how its time grows with hostile text.

python -m tests.benchmarks.redaction
"""

import time

from handoff_sdk.redaction import Redactor
from tests.redaction.scoring import judge, load

HOSTILE = ["1", "1 ", ".", " ", "a ", "Aa ", "a.", "a@", "password=", "%41", "Mr Okafor, ", "://a:", "4111 "]


def cpu_seconds(redactor, text):
    runs = []
    for _ in range(3):
        start = time.process_time()
        redactor.redact(text)
        runs.append(time.process_time() - start)
    return min(runs)


def main():
    redactor = Redactor()
    for name in ("tuning", "held_out"):
        results = [judge(redactor, case) for case in load(name)]
        measures = {
            "values removed": [ok for result in results for ok in result.removed],
            "other words kept": [ok for result in results for ok in result.kept],
            "clean texts unchanged": [all(result.kept) for result in results if not result.removed],
        }
        print(name, *(f"{label} {sum(oks)}/{len(oks)}" for label, oks in measures.items()), sep="; ")
    for unit in HOSTILE:
        short, long = (cpu_seconds(redactor, unit * (size // len(unit))) for size in (3_000, 30_000))
        print(f"{unit!r:>14} ten times the text takes {long / short:.1f} times as long")


if __name__ == "__main__":
    main()
