"""Tasks: the latest, and the whole story of one."""

from starlette.responses import Response

from handoff_sdk.console.visit import Visit

_LATEST = 100


def latest(visit: Visit) -> Response:
    if task_id := visit.asked("id"):
        return visit.redirect(f"/tasks/{visit.client.get(task_id.strip()).id}")
    return visit.page("tasks", tasks=visit.client.tasks(limit=_LATEST))


def show(visit: Visit) -> Response:
    dossier = visit.client.dossier(visit.request.path_params["id"])
    waiting = [item for item in visit.client.reviews() if item.task_id == dossier.task.id]
    return visit.page("task", dossier=dossier, task=dossier.task, waiting=waiting)
