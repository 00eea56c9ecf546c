"""Generates the JSON Schemas, examples and AsyncAPI file in contract/ from the event structs.

After changing a struct, run `python -m mastery.schemas.published`.
"""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from mastery.schemas import limits
from mastery.schemas.erasure import CourseErasure, Erasure
from mastery.schemas.field_meanings import MEANINGS
from mastery.schemas.mastery_event import Deleted, Key, MasteryEvent
from mastery.schemas.rejection import Origin, Rejection
from mastery.schemas.submission import Submission
from mastery.schemas.voiding import Voiding

Schema = dict[str, Any]

FOLDER = Path(__file__).with_name("contract")
CONTRACT_VERSION = "1.0.0"

# Draft 7, because AsyncAPI and Confluent's registry both read it.
_DIALECT = "http://json-schema.org/draft-07/schema#"
_KINDS: dict[str, type[msgspec.Struct]] = {
    "submission": Submission,
    "erasure": Erasure,
    "course-erasure": CourseErasure,
    "voiding": Voiding,
    "mastery-event": MasteryEvent,
    "mastery-key": Key,
    "deleted": Deleted,
    "rejection": Rejection,
}
_INPUTS = ("submission", "erasure", "course-erasure", "voiding")
_READ_IN_A_VOID = ("student", "course", "event_id", "revision", "void", "type")
_KAFKA = {"bindingVersion": "0.5.0"}
_MOMENT = datetime(2026, 9, 14, 10, 3, tzinfo=UTC)
_WHO = {"course": "py101", "student": "s1"}
_ANSWER = _WHO | {"question": "q7", "event_id": "e2"}
_TESTED = _ANSWER | {"timestamp": _MOMENT, "tests_passed": 5, "tests_total": 10}
_STATE = {"responses": 2, "ema": 0.21, "streak": 0, "nccr": False, "bkt": 0.399665}
_EXAMPLES: dict[str, dict[str, Any]] = {
    "submission": {
        "submission": _TESTED | {"skills": ["loops"], "group": "9b"},
        "regrade": _TESTED | {"tests_passed": 10, "revision": 1},
        "void": _WHO | {"event_id": "e2", "revision": 1, "void": True},
    },
    "erasure": {"erasure": Erasure(type="erase", student="s1")},
    "course-erasure": {"course-erasure": CourseErasure(type="erase_course", course="py101")},
    "voiding": {"voiding": Voiding(type="void", event_id="6690e6c9-3ef0-4ed3-8b37-7f3964730bee")},
    "mastery-event": {
        "mastery-event": _WHO
        | {"skill": "loops", "group": "9b"}
        | _STATE
        | {"mastered": False, "first_mastered_at": None, "change": None}
        | {"model": 0, "sequence": 2, "cause": "submission", "event_id": "e2", "question": "q7"}
        | {"timestamp": _MOMENT, "correct": False, "expected": 0.70878}
    },
    "mastery-key": {"mastery-key": Key("py101", "s1", "loops")},
    "deleted": {"deleted": Deleted("py101", "s1", "loops")},
    "rejection": {
        "rejection": Rejection.of(
            b'{"question":"q7","correct":true}',
            reason="student: missing",
            origin=Origin("mastery.submissions", 3, 1041),
            rejected_at=_MOMENT,
        )
    },
}


def json_schema(name: str) -> Schema:
    """Return the self-contained JSON Schema of `submission`, `erasure`, `mastery-event`, ..."""
    kind = _KINDS[name]
    _, parts = msgspec.json.schema_components([kind])
    schema = parts[kind.__name__]
    if kind is Rejection:
        schema["properties"]["origin"] = parts["Origin"]
    for field, described in schema["properties"].items():
        described["description"] = MEANINGS[kind][field]
    if kind is Voiding:
        schema["properties"]["student"]["type"] = "null"
    if kind is Erasure:
        schema["anyOf"] = [_given("student"), _given("student_hash")]
    return _with_submission_rules(schema) if kind is Submission else schema


def generated() -> dict[str, bytes]:
    """Return the contents of every published file, by its path within the folder."""
    documents = {
        f"{name}.schema.json": {"$schema": _DIALECT} | json_schema(name) for name in _KINDS
    }
    for examples in _EXAMPLES.values():
        documents |= {f"examples/{name}.json": example for name, example in examples.items()}
    documents["asyncapi.json"] = _asyncapi()
    return {
        path: msgspec.json.format(msgspec.json.encode(document)) + b"\n"
        for path, document in documents.items()
    }


def _given(field: str) -> Schema:
    return {"required": [field], "properties": {field: {"not": {"type": "null"}}}}


def _with_submission_rules(schema: Schema) -> Schema:
    """Add what Submission checks in code. Only `tests_passed <= tests_total` cannot be said."""
    fields = schema["properties"]
    fields["timestamp"]["pattern"] = r"([Zz]|[+-]\d\d:?\d\d)$"
    answer = {name: fields[name] for name in fields if name not in _READ_IN_A_VOID}
    outcome = {"anyOf": [{"required": [name]} for name in ("correct", "score", "tests_passed")]}
    counted = {"if": _given("tests_passed"), "then": {"required": ["tests_total"]}}
    revised = {
        "required": ["revision"],
        "properties": {"revision": {"type": "integer", "minimum": 1}},
    }
    return schema | {
        "properties": {
            name: {"description": field["description"]} if name in answer else field
            for name, field in fields.items()
        },
        "if": {"required": ["void"], "properties": {"void": {"const": True}}},
        "then": _given("event_id"),
        "else": {
            "properties": answer,
            "allOf": [
                _given("question"),
                outcome,
                counted,
                {"if": revised, "then": _given("event_id")},
            ],
        },
    }


def _asyncapi() -> Schema:
    def link(*path: str) -> Schema:
        return {"$ref": "/".join(("#", *path))}

    def message(payload: Schema, key: Schema | None, examples: str | None = None) -> Schema:
        named = _EXAMPLES.get(examples or "", {}).items()
        described: Schema = {"payload": payload}
        if named:
            described["examples"] = [{"name": name, "payload": value} for name, value in named]
        return described | {"bindings": {"kafka": _KAFKA | ({"key": key} if key else {})}}

    schema = {name: link("components", "schemas", name) for name in _KINDS}
    key = json_schema("mastery-key")
    student = {"type": "string", "description": "The student's id, in UTF-8."}
    batch = {"type": "array", "items": {"anyOf": [schema[name] for name in _INPUTS]}}
    batch_limit = {"maxItems": limits.SUBMISSIONS_IN_A_RECORD}
    messages = {
        "submissions": {name: message(schema[name], student, name) for name in _INPUTS}
        | {"batch": message(batch | batch_limit, student)},
        "updates": {
            "mastery-event": message(schema["mastery-event"], key, "mastery-event"),
            "tombstone": message({"type": "null"}, key),
        },
        "rejected": {"rejection": message(schema["rejection"], None, "rejection")},
    }
    about = {
        "submissions": "What students did, corrections to it, and erasures.",
        "updates": "Compacted. The last value of a key is the student's state in that skill.",
        "rejected": "Inputs that could not be used, each with the reason.",
    }
    return {
        "asyncapi": "3.1.0",
        "info": {
            "title": "mastery-tracker",
            "version": CONTRACT_VERSION,
            "description": "The workers' topics, under the default prefix. Consume them with "
            "isolation.level=read_committed.",
            "license": {"name": "MIT"},
        },
        "defaultContentType": "application/json",
        "servers": {"local": {"host": "localhost:9092", "protocol": "kafka"}},
        "channels": {
            topic: {"address": f"mastery.{topic}", "description": about[topic], "messages": held}
            for topic, held in messages.items()
        },
        "operations": {
            topic: {
                "action": "receive" if topic == "submissions" else "send",
                "channel": link("channels", topic),
            }
            for topic in messages
        },
        "components": {
            "schemas": {
                name: json_schema(name) for name in _KINDS if name not in ("deleted", "mastery-key")
            }
        },
    }


if __name__ == "__main__":
    for relative, contents in generated().items():
        (FOLDER / relative).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / relative).write_bytes(contents)
