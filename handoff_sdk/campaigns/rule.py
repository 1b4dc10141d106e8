"""What a row needs next, given all that it has bought. No I/O."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from handoff_sdk.checks import Check
from handoff_sdk.core.campaigns import CampaignRules, RowAnswer, RowStatus, answer_limit
from handoff_sdk.judging.agreement import tally
from handoff_sdk.judging.outcomes import is_verified
from handoff_sdk.store.campaigns import Purchase
from handoff_sdk.store.submissions import SubmissionRow


@dataclass(frozen=True)
class Buy:
    answers: int
    #: How many of the row's tasks have fallen short, which is how often its pay has been raised.
    reposts: int = 0
    exclude: tuple[str, ...] = ()


@dataclass(frozen=True)
class End:
    status: RowStatus
    values: dict[str, Any]
    note: str | None = None


def answers_in(work: Iterable[SubmissionRow]) -> list[RowAnswer]:
    """Pay has already been settled, by the checks alone. Agreement never changes it."""
    answers, heard = [], set[str | None]()
    for each in work:
        if each.state == "paid":
            counted = _is_an_answer(each) and (each.worker is None or each.worker not in heard)
            heard |= {each.worker} if counted else set()
            answers.append(
                RowAnswer(
                    task_id=each.task_id,
                    worker=each.worker,
                    text=each.text,
                    values=each.values,
                    counted=counted,
                )
            )
    return answers


def _is_an_answer(work: SubmissionRow) -> bool:
    """Work can be paid without saying anything, and must not then use up its worker's vote."""
    verdict = work.judgement and work.judgement.verdict
    return verdict == "pass" or (bool(work.values) and (verdict != "fail" or is_verified(work)))


def next_step(
    rules: CampaignRules,
    checks: Sequence[Check],
    bought: Sequence[Purchase],
    work: Sequence[SubmissionRow],
    *,
    is_stopped: bool = False,
) -> Buy | End:
    answers = answers_in(work)
    votes = [answer.values for answer in answers if answer.counted]
    count = tally(votes, checks, rules.agree, rules.tolerance)
    if count.is_agreed:
        return End("agreed", count.values)

    short = sum(sum(answer.task_id == task.task_id for answer in answers) < task.slots for task in bought)
    left = answer_limit(rules) - len(answers)
    if is_stopped:
        note = "The campaign was stopped."
    elif any(task.status in ("declined", "cancelled") for task in bought):
        note = "One of its tasks was declined or cancelled."
    elif left < max(rules.agree - count.support, 1):
        note = "More answers could not bring agreement within max_answers."
    elif short > rules.reposts:
        note = "Nobody took it, or the work was rejected, and its reposts are used up."
    else:
        earlier = tuple(dict.fromkeys(each.worker for each in work if each.worker))
        return Buy(max(rules.agree - len(votes), 1), short, earlier)
    # Answers that are too few, but alike, are no disagreement.
    is_split = len(votes) > 1 and not tally(votes, checks, len(votes), rules.tolerance).is_agreed
    return End("disagreed" if is_split else "unanswered", count.values, note)


def most_slots(rules: CampaignRules) -> int:
    """Each repost may follow a whole task of rejected work, which lost disputes can still make us pay for."""
    return answer_limit(rules) + rules.reposts * rules.agree
