"""Generates openapi.json. After changing an operation, run `python -m` on this module."""

from pathlib import Path
from typing import Any

import msgspec

from mastery.schemas import limits
from mastery.schemas.published import CONTRACT_VERSION, json_schema
from mastery.streams.api.bodies import BODY_BYTES
from mastery.streams.api.errors import Problem
from mastery.streams.api.operations import OPERATIONS, Operation
from mastery.streams.api.queries import StudentQuery

Schema = dict[str, Any]

FILE = Path(__file__).with_name("openapi.json")

_REFERENCE = "#/components/schemas/{name}"
_INPUTS = ("submission", "voiding", "erasure", "course-erasure")
_FAILURES = {
    400: "A parameter or the body is wrong. Nothing was sent.",
    401: "The token is missing or unknown.",
    403: "The token does not allow this, or the request came from another site's page.",
    404: "The course has no such student, or none that the token may read.",
    408: "The body came too slowly.",
    413: f"The body is over {BODY_BYTES:,} bytes.",
    415: "The body is not application/json.",
    503: "The workers are rebalancing or recovering, or Kafka does not answer. Try again.",
}
_STATEMENT = {"type": "object", "required": ["verb"], "description": "An xAPI statement."}


def generated() -> bytes:
    """Return the contents of the file."""
    types = [Problem, *(operation.answer for operation in OPERATIONS)]
    (problem, *answers), components = msgspec.json.schema_components(types, ref_template=_REFERENCE)
    paths: dict[str, Schema] = {}
    for operation, answer in zip(OPERATIONS, answers, strict=True):
        described = _operation(operation, answer)
        paths.setdefault(operation.path, {})[operation.method.lower()] = described
    failures: dict[str, Schema] = {
        str(status): {"description": meaning, "content": _json(problem)}
        for status, meaning in _FAILURES.items()
    }
    failures["503"]["headers"] = {"Retry-After": {"schema": {"type": "integer"}}}
    document = {
        "openapi": "3.1.0",
        "info": {
            "title": "mastery-tracker",
            "version": CONTRACT_VERSION,
            "description": "Any worker answers for any student. GET needs a read token and the "
            "rest a write token, unless the worker is on loopback and has no tokens.",
            "license": {"name": "MIT", "identifier": "MIT"},
        },
        "servers": [{"url": "/"}],
        "security": [{"bearer": []}, {"basic": []}, {}],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "basic": {
                    "type": "http",
                    "scheme": "basic",
                    "description": "Any user name, with the token as the password.",
                },
            },
            "responses": failures,
            "schemas": {name: json_schema(name) for name in _INPUTS} | components,
        },
    }
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def _operation(operation: Operation, answer: Schema) -> Schema:
    success: Schema = {"description": operation.status.phrase}
    if operation.answer is not None:
        success["content"] = _json(answer)
    statuses = {400, 401, 403, 503} | ({408, 413, 415} if operation.body else set())
    statuses |= {404} if issubclass(operation.query, StudentQuery) else set()
    described: Schema = {
        "operationId": operation.name,
        "summary": operation.handler.__doc__,
        "parameters": _parameters(operation),
        "responses": {str(operation.status): success}
        | {
            str(status): {"$ref": f"#/components/responses/{status}"} for status in sorted(statuses)
        },
    }
    if operation.body:
        described["requestBody"] = {"required": True, "content": _json(_body(operation.body))}
    return described


def _parameters(operation: Operation) -> list[Schema]:
    (query,) = msgspec.json.schema_components([operation.query])[1].values()
    return [
        {
            "name": name,
            "in": "query",
            "required": name in query.get("required", ()),
            "description": schema.pop("description"),
            # A parameter that may be None is simply left out.
            "schema": schema.get("anyOf", [schema])[0],
        }
        for name, schema in query["properties"].items()
    ]


def _body(kind: str) -> Schema:
    inputs = {"anyOf": [{"$ref": _REFERENCE.format(name=name)} for name in _INPUTS]}
    one: Schema = inputs if kind == "submissions" else _STATEMENT
    many = {"type": "array", "items": one, "maxItems": limits.SUBMISSIONS_IN_A_RECORD}
    return one if kind == "statement" else {"anyOf": [one, many]}


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}


if __name__ == "__main__":
    FILE.write_bytes(generated())
