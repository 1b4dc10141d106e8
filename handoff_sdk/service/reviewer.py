"""What people decide: submissions, in-house handoffs and approvals."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from handoff_sdk.core.packet import IN_HOUSE
from handoff_sdk.core.records import Decision, ReviewItem
from handoff_sdk.errors import NotFound
from handoff_sdk.service.lazy import LazyModule
from handoff_sdk.service.principal import Role, RoleService
from handoff_sdk.store import tasks

if TYPE_CHECKING:
    from handoff_sdk.campaigns import approval as campaign_approval
    from handoff_sdk.tasks import reviews
else:
    campaign_approval = LazyModule("campaigns.approval")
    reviews = LazyModule("tasks.reviews")


def role_for(item: ReviewItem) -> Role:
    return "finance" if item.kind == "approval" else "reviewer"


class ReviewerService(RoleService):
    def queue(self) -> list[ReviewItem]:
        ctx = self._as("viewer")
        return sorted(
            [*reviews.queue(ctx), *campaign_approval.queue(ctx)], key=lambda item: (item.decide_by, item.id)
        )

    def open(self, item: ReviewItem, *, by: str | None = None) -> None:
        ctx = self._as(role_for(item))
        if item.campaign is None:
            reviews.mark_opened(ctx, item, reviewer=self._principal.recorded_name(by))

    def decide(
        self,
        item: ReviewItem,
        decision: Decision,
        reason: str,
        *,
        action: object = None,
        values: Mapping[str, object] | None = None,
        publish: Collection[int] | None = None,
        by: str | None = None,
    ) -> None:
        ctx, name = self._as(role_for(item)), self._principal.recorded_name(by)
        if item.campaign is not None:
            return campaign_approval.decide(self._as("finance"), item, decision, reason, by=name)
        # The caller supplies the item, and must not get round an approval by calling it a question.
        with ctx.store.read() as conn:
            if item.kind == "in_house" and tasks.get(conn, item.task_id).marketplace != IN_HOUSE:
                raise NotFound(f"Task {item.task_id} is not an in-house handoff.")
        return reviews.decide(
            ctx, item, decision, reason, reviewer=name, action=action, values=values, publish=publish
        )

    def send_back(self, item: ReviewItem, reason: str, *, by: str | None = None) -> None:
        reviews.ask_for_fix(self._as("reviewer"), item, reason, reviewer=self._principal.recorded_name(by))

    def request_return(self, item: ReviewItem, reason: str, *, by: str | None = None) -> None:
        reviews.ask_for_return(self._as("reviewer"), item, reason, reviewer=self._principal.recorded_name(by))
