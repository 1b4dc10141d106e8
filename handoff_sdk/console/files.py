"""Workers' files. A browser is shown only pixels that we encoded; the file itself can only be saved."""

import re
from functools import partial

from starlette.responses import Response

from handoff_sdk.console.rendering import TEMPLATES
from handoff_sdk.console.request import ConsoleRequest
from handoff_sdk.errors import NotFound
from handoff_sdk.judging.decoded_photos import DECODE_MEMORY_MB, DECODE_SECONDS, decode_in
from handoff_sdk.judging.evidence import CannotTell, CouldNotCheck
from handoff_sdk.judging.process_pool import ProcessPool

# Apart from the checks' own, because a page asks for all its photos at once.
_decoders = ProcessPool(1, ceiling=2, slow_seconds=1, seconds=DECODE_SECONDS, memory_mb=DECODE_MEMORY_MB)


def photo(request: ConsoleRequest) -> Response:
    try:
        read = partial(request.service.agent.evidence, request.http.path_params["sha256"])
        picture = decode_in(_decoders, read)
    except NotFound:
        return _stand_in("This file is no longer kept.")
    except (CannotTell, CouldNotCheck) as why:
        return _stand_in(str(why))
    if picture is None:
        return _stand_in("This file is not a picture.")
    return Response(picture.working_jpeg, media_type="image/jpeg")


def download(request: ConsoleRequest) -> Response:
    content = request.service.agent.evidence(request.http.path_params["sha256"])
    name = re.sub(r"[^A-Za-z0-9._-]", "_", request.query("name") or "file")[-80:]
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


def _stand_in(words: str) -> Response:
    return Response(TEMPLATES.get_template("no_picture.svg").render(words=words), media_type="image/svg+xml")
