"""The promises that a release made, as `{subject: facts}`, and what it takes to break one.

A fact may be added but never lost. A fact that starts with `!` is a demand on the user, such as a required
parameter, so the opposite holds: it may be lost, but never added to a subject that was released.
"""

from pathlib import Path

FILE = Path(__file__).with_name("surface.txt")


def broken(pinned, current):
    found = []
    for subject, facts in pinned.items():
        if subject not in current:
            found.append(f"{subject} is gone")
            continue
        now = current[subject]
        found += [f"{subject} lost {fact}" for fact in sorted(facts - now) if not fact.startswith("!")]
        found += [f"{subject} now needs {fact[1:]}" for fact in sorted(now - facts) if fact.startswith("!")]
    return found


def load(file=FILE):
    lines = (line.partition(" ::") for line in file.read_text(encoding="utf-8").splitlines())
    return {subject: set(facts.split()) for subject, _, facts in lines}


def save(surface):
    lines = (" ".join([subject, "::", *sorted(facts)]) + "\n" for subject, facts in sorted(surface.items()))
    FILE.write_text("".join(lines), encoding="utf-8")
