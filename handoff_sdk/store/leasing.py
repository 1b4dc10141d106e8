"""The terms of a lease, which tasks and every queue share."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Table, bindparam, or_

from handoff_sdk.core.clock import MAX_SKEW

LEASE = timedelta(seconds=20)


@dataclass(frozen=True)
class Claim:
    token: str
    #: By the store's clock, which all hosts share.
    until: datetime

    @property
    def columns(self) -> dict[str, object]:
        return {"lease_token": self.token, "lease_until": self.until}

    @property
    def parameters(self) -> dict[str, object]:
        """For `is_free`."""
        return {"lease_now": self.until - LEASE, "lease_horizon": self.until + MAX_SKEW}


def is_free(table: Table) -> ColumnElement[bool]:
    """A lease that ends later than a new one would was written by a clock that ran fast."""
    until = table.c.lease_until
    return or_(until.is_(None), until <= bindparam("lease_now"), until > bindparam("lease_horizon"))
