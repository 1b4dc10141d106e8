"""What the answer form asks for, and what is plainly wrong with an answer before it is handed in."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from handoff_sdk.checks import AnyOf, Check, Choice, Custom, Fields, Photos, Question, Text
from handoff_sdk.checks._accept_if import runs_sentence
from handoff_sdk.checks._any_of import questions_in
from handoff_sdk.core.marketplace import Listing
from handoff_sdk.judging.evidence import Evidence
from handoff_sdk.judging.questions import is_mistaken
from handoff_sdk.judging.text import judge_text


@dataclass(frozen=True)
class Sheet:
    #: The listing's description, without the instructions that the inputs replace.
    description: str = ""
    questions: tuple[Question, ...] = ()
    note_checks: tuple[Text, ...] = ()
    needs_note: bool = False
    needs_photo: bool = False
    #: Only what a `Photos` check states, and not what was read into `accept_if`.
    min_photos: int = 0
    takes_files: bool = False

    def text(self, answers: Sequence[str], note: str) -> str:
        """The answers and the note as one text, laid out as the listing asks."""
        first: list[str] = []
        last: list[str] = []
        for question, answer in zip(self.questions, answers, strict=True):
            if answer:
                lines = last if _goes_last(question) else first
                lines.append(f"{question.label}: {_with_unit(question, answer)}")
        return "\n".join(filter(None, [*first, note, *last]))

    def split(self, text: str) -> tuple[list[str], str]:
        """The answers and the note that `text` was made from."""
        lines, answers = text.split("\n"), [""] * len(self.questions)
        numbered = list(enumerate(self.questions))
        for end, ordered in ((0, numbered), (-1, numbered[::-1])):
            for number, question in ordered:
                start = f"{question.label}: "
                if _goes_last(question) == bool(end) and lines and lines[end].startswith(start):
                    answers[number] = lines.pop(end).removeprefix(start)
        return answers, "\n".join(lines)

    def problems(self, answers: Sequence[str], note: str, file_count: int, now: datetime) -> dict[str, str]:
        """By the name of the input. What only a person can judge is no problem here."""
        found = {
            f"answer-{number}": f"For “{question.label}”, please give {wanted(question)}."
            for number, (question, answer) in enumerate(zip(self.questions, answers, strict=True))
            if (is_mistaken(question, _with_unit(question, answer)) if answer else question.required)
        }
        for check in self.note_checks:
            if (result := judge_text(check, Evidence(note, (), now))).verdict == "fail":
                found["text"] = result.reason
        if file_count < self.min_photos:
            found["files"] = f"Please attach at least {self.min_photos} photo{'s' * (self.min_photos > 1)}."
        return found


def sheet_for(checks: Sequence[Check], listing: Listing) -> Sheet:
    """From the checks that the listing states word for word, so that nothing redacted is given away."""
    stated = [check for check in checks if check.sentence() in listing.acceptance]
    description = listing.description
    questions: list[Question] = []
    for check in stated:
        if isinstance(check, Choice | Fields):
            questions += questions_in([check])
            description = description.replace(f"\n- {check.sentence()}", "")
    is_open_ended = runs_sentence(checks) or any(isinstance(check, AnyOf | Custom) for check in checks)
    needs_photo = "photo" in listing.evidence
    return Sheet(
        description=description,
        questions=tuple(questions),
        note_checks=tuple(check for check in stated if isinstance(check, Text)),
        needs_note=any(isinstance(check, Text) for check in checks)
        or ("text" in listing.evidence and not questions),
        needs_photo=needs_photo,
        min_photos=max((check.min for check in stated if isinstance(check, Photos)), default=0),
        takes_files=is_open_ended or needs_photo,
    )


def wanted(question: Question) -> str:
    """The form supplies the pound sign, which a number pad lacks."""
    words = question.wanted()
    return words.replace(" with its £ sign", "") if question.type == "money" else words


def _goes_last(question: Question) -> bool:
    """Opening hours may run over several lines, so whatever came after them would be read as more hours."""
    return question.type == "opening_hours"


def _with_unit(question: Question, answer: str) -> str:
    """The form asks for money in pounds, so a bare number is not ambiguous here."""
    return f"£{answer}" if question.type == "money" and answer.isdigit() else answer
