"""Spend: a month against its caps, and its export."""

from datetime import date, timedelta

from starlette.responses import Response, StreamingResponse

from handoff_sdk.console.chart import chart_of
from handoff_sdk.console.request import ConsoleRequest
from handoff_sdk.errors import InvalidInput

_BOOKS = {None: None, "real": False, "simulated": True}


def overview(request: ConsoleRequest) -> Response:
    finance = request.service.finance
    report = finance.report(month=request.query("month"), simulated=_book(request))
    overall = finance.overall()
    first = date.fromisoformat(f"{report.month}-01")
    cap = min(
        (each for each in (report.cap_pence, report.overall_cap_pence) if each is not None), default=None
    )
    return request.page(
        "spend",
        report=report,
        cap=cap,
        chart=chart_of(report, cap),
        overall=overall,
        frozen={each.key for each in finance.spend_by_key() if each.frozen},
        stuck=request.service.agent.tasks(status="needs_attention"),
        waiting=request.service.reviewer.queue(),
        earlier=f"{first - timedelta(days=1):%Y-%m}",
        later=f"{first + timedelta(days=31):%Y-%m}" if report.month < overall.month else None,
    )


def export(request: ConsoleRequest) -> Response:
    finance = request.service.finance
    month, simulated = request.query("month") or finance.overall().month, _book(request)
    # This refuses a bad month, before it can reach the header.
    rows = finance.export_csv(month=month, simulated=simulated)
    name = f"handoff-{month}{'-simulated' if simulated else ''}.csv"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(rows, headers=headers, media_type="text/csv")


def _book(request: ConsoleRequest) -> bool | None:
    if request.query("book") not in _BOOKS:
        raise InvalidInput("The book is either real or simulated.")
    return _BOOKS[request.query("book")]
