"""`review`: the work that a person must decide."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handoff_sdk.cli.options import open_client
from handoff_sdk.cli.output import page_for, show, when
from handoff_sdk.core.text import one_line
from handoff_sdk.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from handoff_sdk.client.reviews import Review
    from handoff_sdk.client.sync import HandoffClient

app = typer.Typer()

ReviewId = Annotated[
    str, typer.Argument(metavar="ID", help="A review's id, or that of a task with one submission waiting.")
]


@app.callback(invoke_without_command=True)
def review(context: typer.Context) -> None:
    """List, accept or reject work that needs a person."""
    if context.invoked_subcommand is None:
        list_reviews()


@app.command("list")
def list_reviews() -> None:
    """List what is waiting, least time left first."""
    with open_client() as client:
        items = client.reviews()
        page = page_for(client)
    if items:
        rows = ([item.id, when(item.decide_by), item.verdict, one_line(item.title, 40)] for item in items)
        page.table(["Review", "Decide by", "Checks", "Title"], rows)
    show(items, page.line().line("Next: handoff review show ID" if items else "Nothing awaits review."))


@app.command("show")
def show_review(
    review_id: ReviewId,
    save: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save the worker's files here.")] = None,
) -> None:
    """Show one submission beside what was asked for."""
    with open_client() as client:
        item = _find(client, review_id)
        saved = _save_files(client, item, save) if save else []
        page = page_for(client, client.get(item.task_id).marketplace, item.simulated)
    page.heading(f"Review {item.id}").facts(
        [
            ("Title", item.title),
            ("Decide by", when(item.decide_by)),
            ("Verdict", f"{item.verdict}: {item.reason}"),
            *((f"Check {check.type}", f"{check.verdict}: {check.reason}") for check in item.checks),
        ]
    )
    page.heading("What the listing said would be accepted").quote(item.acceptance)
    page.heading("What the worker sent").quote(item.text)
    page.facts(("File", f"{file.name} ({file.problem or f'{file.size_bytes} bytes'})") for file in item.files)
    page.facts(("Saved", path) for path in saved)
    if item.files and not save:
        page.line().line("Add --save FOLDER to get the files.")
    show({**item.model_dump(mode="json"), "saved": saved}, page)


@app.command()
def accept(
    review_id: ReviewId, reason: Annotated[str, typer.Option(help="A note for the record.")] = ""
) -> None:
    """Pay for the work."""
    with open_client() as client:
        item = _find(client, review_id)
        item.accept(reason)
        _show_decision(client, item, "accepted")


@app.command()
def reject(
    review_id: ReviewId, reason: Annotated[str, typer.Option(help="The worker reads this, redacted.")]
) -> None:
    """Refuse the work."""
    with open_client() as client:
        item = _find(client, review_id)
        item.reject(reason)
        _show_decision(client, item, "rejected")


def _find(client: "HandoffClient", review_id: str) -> "Review":
    found = [item for item in client.reviews() if review_id in (item.id, item.task_id)]
    if not found:
        raise NotFound(f"Nothing awaits review under {review_id!r}. `handoff review` lists what does.")
    if len(found) > 1:
        ids = [item.id for item in found]
        message = f"That task has {len(ids)} submissions waiting. Name one: {', '.join(ids)}"
        raise InvalidInput(message, code="ambiguous_review", review_ids=ids)
    return found[0]


def _show_decision(client: "HandoffClient", item: "Review", decision: str) -> None:
    task = client.get(item.task_id)
    page = page_for(client, task.marketplace, task.simulated).heading(f"You {decision} {item.id}.")
    page.line(f"Task {task.id} is {task.status}.")
    show({"id": item.id, "decision": decision, "task": task}, page)


def _save_files(client: "HandoffClient", item: "Review", folder: Path) -> list[Path]:
    saved = []
    for file in item.files:
        if file.sha256 is None:
            continue
        # The name is a stranger's. Led by the digest, it can neither leave the folder nor replace other work.
        plain_name = re.sub(r"[^A-Za-z0-9._-]", "_", file.name)[-80:]
        path = folder / f"{file.sha256[:16]}-{plain_name}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(client.evidence(file.sha256))
        except OSError as error:
            raise InvalidInput(f"Cannot save files in {folder}: {error.strerror}.") from None
        saved.append(path)
    return saved
