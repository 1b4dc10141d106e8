"""How the checks' verdicts, and a model's, compare with reviewers' decisions."""

from handoff_sdk.core.records import Record


class Agreement(Record):
    """One kind of check, or one model, over the submissions that a person decided."""

    name: str
    passed_and_accepted: int = 0
    #: Left to decide, it would have paid for work that a person turned down.
    passed_but_rejected: int = 0
    failed_and_rejected: int = 0
    failed_but_accepted: int = 0
    unsure_and_accepted: int = 0
    unsure_and_rejected: int = 0


class JudgingReport(Record):
    month: str
    key: str | None
    #: Submissions that a person decided in the month, and that a model did.
    reviewed: int
    decided_by_model: int
    checks: list[Agreement]
    models: list[Agreement]
    model_calls: int
    input_tokens: int
    output_tokens: int
