"""Tasks: the latest, and the whole story of one."""

from starlette.responses import Response

from handoff_sdk.console.request import ConsoleRequest

_LATEST = 100


def latest(request: ConsoleRequest) -> Response:
    if task_id := request.query("id"):
        return request.redirect(f"/tasks/{request.service.agent.get(task_id.strip()).id}")
    return request.page("tasks", tasks=request.service.agent.tasks(limit=_LATEST))


def show(request: ConsoleRequest) -> Response:
    dossier = request.service.agent.dossier(request.http.path_params["id"])
    waiting = [item for item in request.service.reviewer.queue() if item.task_id == dossier.task.id]
    return request.page("task", dossier=dossier, task=dossier.task, waiting=waiting)
