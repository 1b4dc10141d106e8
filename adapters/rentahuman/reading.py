"""Gathering a bounty's records, and tying each submission and escrow to its worker."""

from handoff_sdk.adapters.rentahuman import wire
from handoff_sdk.adapters.rentahuman.api import Api, route
from handoff_sdk.adapters.rentahuman.snapshot import Snapshot
from handoff_sdk.adapters.rentahuman.terms import NAME
from handoff_sdk.errors import MarketplaceRefused, UnrecognisedReply


def read_snapshot(api: Api, bounty_id: str) -> Snapshot:
    # In this order, so that a bounty seen to have ended comes with all its work and payments.
    path = route("bounties", bounty_id)
    bounty = api.get(path).parse(wire.OneBounty).bounty
    applications = api.every(wire.Applications, f"{path}/applications", limit=100)
    submissions = api.every(wire.Submissions, f"{path}/submissions")
    ever_hired = [one.id for one in applications if one.status not in ("pending", "rejected")]
    for sent in submissions:
        if sent.application_id is None:
            if len(ever_hired) != 1:
                raise UnrecognisedReply(f"{NAME} does not say who sent {sent.id}. Look at it there.")
            sent.application_id = ever_hired[0]
    return Snapshot(bounty, applications, submissions, _all_escrows(api, bounty_id, ever_hired))


def read_escrows(api: Api, bounty_id: str, application_id: str) -> list[wire.Escrow]:
    """One worker's escrows. One that names nobody is theirs, because it was asked for by their id."""
    return [
        escrow.model_copy(update={"application_id": application_id})
        for escrow in _escrows(api, bounty_id, applicationId=application_id)
        if escrow.application_id in (None, application_id)
    ]


def _all_escrows(api: Api, bounty_id: str, hired: list[str]) -> list[wire.Escrow]:
    """Asking by bounty alone saves a request a worker, but only asking by both ids is documented."""
    try:
        found = {escrow.id: escrow for escrow in _escrows(api, bounty_id)}
    except MarketplaceRefused as refusal:
        if refusal.details.get("status") not in (400, 404, 422):
            raise
        found = {}
    for application_id in sorted(set(hired) - {escrow.application_id for escrow in found.values()}):
        for escrow in read_escrows(api, bounty_id, application_id):
            if escrow.id in found and found[escrow.id].application_id is not None:
                raise UnrecognisedReply(f"{NAME} shows one escrow for two workers. Look at it there.")
            found[escrow.id] = escrow
    return list(found.values())


def _escrows(api: Api, bounty_id: str, **filters: str) -> list[wire.Escrow]:
    listed = api.every(wire.Escrows, "/escrow", bountyId=bounty_id, **filters)
    return [escrow for escrow in listed if escrow.bounty_id in (None, bounty_id)]
