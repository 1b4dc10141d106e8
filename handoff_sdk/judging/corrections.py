"""A reviewer's corrections to the values that were read from work."""

from collections.abc import Mapping, Sequence
from typing import Any

from handoff_sdk._strict import suggest
from handoff_sdk.checks import Check, Question
from handoff_sdk.checks._any_of import questions_in
from handoff_sdk.core.packet import plain_copy
from handoff_sdk.core.text import one_line
from handoff_sdk.errors import InvalidInput
from handoff_sdk.judging.questions import read_answer


def read_corrections(checks: Sequence[Check], found: Mapping[str, Any], given: object) -> dict[str, Any]:
    """An answer to a question is read as a worker's would be, so an agent gets the type that it asked for."""
    if not isinstance(given, Mapping):
        raise InvalidInput("values must map each name to its value.")
    questions = {question.name: question for question in questions_in(checks)}
    corrected = {}
    for name, value in given.items():
        if name in questions:
            corrected[name] = _answer(questions[name], value)
        elif name in found:
            corrected[name] = plain_copy(value, "values")
        else:
            known = [*questions, *found]
            advice = suggest(name, known) if known else "the task's checks give none"
            raise InvalidInput(f"There is no value named {one_line(str(name), 50)!r}; {advice}.")
    return corrected


def _answer(question: Question, value: object) -> object:
    if isinstance(value, bool):
        value = "yes" if value else "no"
    elif isinstance(value, int | float):
        value = f"{value}p" if question.type == "money" else str(value)
    if isinstance(value, str) and (answer := read_answer(question, value)) is not None:
        return answer
    raise InvalidInput(f"The value {question.name!r} must be {question.wanted()}.")
