"""Setting the ledger beside each marketplace's own account. Nothing is written on either side."""

from collections import defaultdict
from collections.abc import Iterable

from handoff_sdk.core.marketplace import Enumerable, ListingState, Marketplace
from handoff_sdk.core.reconciliation import Difference, MarketplaceCheck, Reconciliation
from handoff_sdk.errors import (
    InvalidInput,
    MarketplaceError,
    MarketplaceRefused,
    StoreError,
    UnrecognisedReply,
)
from handoff_sdk.runtime.context import Context
from handoff_sdk.spend import differences
from handoff_sdk.spend.audit import audit
from handoff_sdk.spend.months import check_month
from handoff_sdk.store import positions, tasks
from handoff_sdk.store.positions import Position


def verify(ctx: Context, *, remote: bool, month: str | None) -> Reconciliation:
    if month is not None:
        check_month(month)
        if not remote:
            raise InvalidInput("A month bounds only the remote check. Add --remote, or leave the month out.")
    local = audit(ctx.store)
    names = dict.fromkeys(
        [*ctx.marketplace_names, *positions.marketplaces(ctx.store, month)] if remote else []
    )
    checks = [_Comparison(ctx, name).run(month) for name in names]
    problems = list(local.problems)
    for check in checks:
        found = [f"{difference.message} {difference.remedy}" for difference in check.differences]
        problems += [f"{check.marketplace}: {words}" for words in (*found, *check.unchecked)]
    return Reconciliation(ok=not problems, entries=local.entries, problems=problems, marketplaces=checks)


class _Comparison:
    def __init__(self, ctx: Context, name: str) -> None:
        self._ctx = ctx
        self._name = name
        self._compared = 0
        self._differences: list[Difference] = []
        self._unchecked: list[str] = []

    def run(self, month: str | None) -> MarketplaceCheck:
        try:
            market = self._ctx.marketplace(self._name)
            strays = self._unrecorded_listings(market)
            # Our side is read first: a task that had finished by then cannot be overtaken by a sweep.
            for task in positions.on(self._ctx.store, self._name, month):
                self._compare(market, task, strays.get(task.task_id, ()))
        except StoreError:
            raise
        except Exception as error:
            # A bug in one adapter must not hide what the others have to say.
            self._skip("The comparison could not be finished.", self._ctx.explain(error, "A comparison"))
        return MarketplaceCheck(
            marketplace=self._name,
            agrees=not self._differences and not self._unchecked,
            tasks_compared=self._compared,
            differences=self._differences,
            unchecked=self._unchecked,
        )

    def _unrecorded_listings(self, market: Marketplace) -> dict[str, list[str]]:
        """By task, those that bear its reference. The rest are differences already."""
        strays: defaultdict[str, list[str]] = defaultdict(list)
        for listing_id, reference in self._listings(market):
            with self._ctx.store.read() as conn:
                if tasks.id_of_listing(conn, self._name, listing_id):
                    continue
            task = positions.of_task(self._ctx.store, reference) if reference else None
            # Two tables of the settings can share an account, and the other then answers for it.
            if task is not None and task.listing_id == listing_id:
                continue
            if task is not None and task.marketplace == self._name:
                strays[task.task_id].append(listing_id)
            else:
                state = self._read(market, listing_id)
                self._differences.append(differences.unknown(listing_id, state, market.terms.currency))
        return strays

    def _listings(self, market: Marketplace) -> Iterable[tuple[str, str | None]]:
        unseen = "Listings that the ledger does not know would not show."
        if not isinstance(market, Enumerable):
            self._unchecked.append(f"{unseen} Its adapter cannot list them, so compare the bill by hand.")
            return ()
        try:
            return market.listings().items()
        except MarketplaceError as error:
            self._skip(unseen, error)
            return ()

    def _compare(self, market: Marketplace, task: Position, stray_ids: Iterable[str]) -> None:
        if task.simulated != market.terms.simulated:
            was = "simulated" if task.simulated else "real"
            self._skip(f"Task {task.task_id} was not compared.", f"It is {was}, and this account is not.")
            return
        ids = [*filter(None, [task.listing_id]), *stray_ids]
        states = {each: state for each in ids if (state := self._read(market, each, task))}
        if len(states) == len(ids):
            self._compared += 1
            self._differences += differences.of_task(task, states.pop(task.listing_id or "", None), states)

    def _read(
        self, market: Marketplace, listing_id: str, task: Position | None = None
    ) -> ListingState | None:
        """None once the reason is noted. Raises what would befall every other listing too."""
        try:
            return market.read(listing_id)
        except (MarketplaceRefused, UnrecognisedReply) as error:
            status = error.details.get("status")
            if status == 401:
                raise
            if status == 404 and task is not None and task.listing_id == listing_id:
                self._differences.append(differences.missing(task))
            else:
                self._skip(f"Listing {listing_id} could not be read.", error)
            return None

    def _skip(self, what: str, cause: object) -> None:
        self._unchecked.append(f"{what} {self._ctx.sanitize(cause)} Run `handoff doctor`.")
