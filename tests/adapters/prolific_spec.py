"""Checking exchanges against the OpenAPI specification, which has no licence and so is not included."""

import json
import re
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator

SPEC_FILE = Path(__file__).resolve().parents[3] / "shared" / "marketplaces" / "prolific.openapi.json"

#: Not raised where they are found, since the SDK would take that for a lost reply and carry on.
violations = []


@cache
def _spec():
    spec = json.loads(SPEC_FILE.read_text())
    # A bound is "one of" an integer and a number, which no integer could satisfy, being both.
    for end in ("Lower", "Upper"):
        bound = spec["components"]["schemas"][f"RangeFilterSelectedRange{end}"]
        bound["anyOf"] = bound.pop("oneOf")
    return spec


def check_exchange(request, reply):
    if SPEC_FILE.exists():
        found = problems(request, reply)
        violations.extend(f"{request.method} {request.url.path}: {problem}" for problem in found)


def problems(request, reply):
    for template, methods in _spec()["paths"].items():
        operation = methods.get(request.method.lower())
        if operation and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), request.url.path):
            break
    else:
        yield "no such route"
        return
    query = {p["name"]: p for p in operation.get("parameters", []) if p["in"] == "query"}
    yield from (
        f"no {name}" for name, p in query.items() if p.get("required") and name not in request.url.params
    )
    for name, text in request.url.params.items():
        if name not in query:
            yield f"unknown parameter {name}"
            continue
        schema = query[name]["schema"]
        yield from _invalid(
            json.loads(text) if schema.get("type") in ("integer", "boolean") else text, schema
        )
    if "requestBody" in operation:
        yield from _invalid_body(request.content, operation["requestBody"])
    # Every refusal is specified under 400.
    specified = operation["responses"].get(str(min(reply.status_code, 400)))
    if specified is None:
        yield f"unspecified status {reply.status_code}"
    elif reply.content:
        yield from _invalid_body(reply.content, specified)


def _invalid_body(content, specified):
    value, schema = json.loads(content), specified["content"]["application/json"]["schema"]
    yield from _invalid(value, schema)
    # The schemas allow any extra field, which would let an invented one through.
    if "$ref" in schema:
        schema = _spec()["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    known = schema.get("properties", {})
    yield from (f"unknown field {name}" for name in value if name not in known)


def _invalid(value, schema):
    validator = Draft202012Validator({**schema, "components": _spec()["components"]})
    return (error.message for error in validator.iter_errors(value))
