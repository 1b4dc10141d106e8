"""A packet's JSON Schema, with a type for each check."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from handoff_sdk import checks
from handoff_sdk.core.packet import Handoff


def packet_schemas(ref_template: str) -> dict[str, Any]:
    """`Handoff` and all that it refers to, by name."""
    kinds = [kind for kind in checks.Check.__subclasses__() if kind.__name__ in checks.__all__]
    models: list[type[BaseModel]] = [Handoff, *kinds]
    _, found = models_json_schema([(each, "validation") for each in models], ref_template=ref_template)
    schemas: dict[str, Any] = found["$defs"]
    for kind in kinds:
        schemas[kind.__name__]["required"] = ["type", *schemas[kind.__name__].get("required", ())]
    one_of = [{"$ref": ref_template.format(model=kind.__name__)} for kind in kinds]
    return schemas | {"Check": {"description": checks.Check.__doc__, "oneOf": one_of}}
