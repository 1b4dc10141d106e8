"""Workers: their records, and blocking."""

from starlette.responses import Response

from handoff_sdk.console.request import ConsoleRequest

_PAGE_SIZE = 200


def show(request: ConsoleRequest) -> Response:
    sought = request.query("q") or ""
    found = [each for each in request.service.workers.all() if sought in each.worker]
    found.sort(key=lambda each: (not each.blocked, -each.reused_photos, -each.rejected, -each.accepted))
    return request.page("workers", workers=found[:_PAGE_SIZE], total=len(found), sought=sought)


def block(request: ConsoleRequest) -> Response:
    worker, marketplace = request.field("worker"), request.field("marketplace")
    if request.field("change") == "unblock":
        request.service.workers.unblock(worker, marketplace=marketplace)
        return request.redirect("/workers", q=worker, done="unblocked")
    request.service.workers.block(worker, marketplace=marketplace, why=request.field("why"))
    return request.redirect("/workers", q=worker, done="blocked")
