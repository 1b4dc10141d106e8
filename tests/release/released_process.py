"""Run with the released source on its path. Evaluates each line of its input, and prints the JSON."""

import json
import sys

from pydantic_core import to_jsonable_python

import handoff_sdk
from handoff_sdk.errors import HandoffError
from handoff_sdk.sandbox import SandboxClock
from handoff_sdk.workflows.moving import copy_store

with handoff_sdk.HandoffClient(clock=SandboxClock(handoff_sdk.Settings.load().home)) as client:
    for line in sys.stdin:
        try:
            result = eval(line, {"client": client, "copy_store": copy_store})
        except HandoffError as error:
            result = {"error": str(error)}
        print(json.dumps(to_jsonable_python(result)), flush=True)
