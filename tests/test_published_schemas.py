import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft7Validator

from mastery.schemas import MasteryEvent
from mastery.schemas.decoding import Refusal, decode_record
from mastery.schemas.published import FOLDER, generated
from support.events import EVENTS

INPUTS = ("submission", "erasure", "course-erasure")


def load(name):
    return json.loads((FOLDER / name).read_bytes())


def validator(name):
    return Draft7Validator(load(f"{name}.schema.json"))


def test_the_published_files_are_current():
    found = {str(path.relative_to(FOLDER)): path.read_bytes() for path in FOLDER.rglob("*.json")}
    assert found == generated(), "run: python -m mastery.schemas.published"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("examples/*")), ids=lambda path: path.stem)
def test_each_example_fits_its_schema(path):
    kind = "submission" if path.stem in ("regrade", "void") else path.stem
    Draft7Validator.check_schema(validator(kind).schema)
    validator(kind).validate(json.loads(path.read_bytes()))
    if kind in INPUTS:
        assert not isinstance(decode_record(path.read_bytes()), Refusal)
    if kind == "mastery-event":
        assert msgspec.json.decode(path.read_bytes(), type=MasteryEvent).skill == "loops"


VALIDATORS = [validator(name) for name in INPUTS]


@settings(max_examples=600)
@given(EVENTS)
def test_the_schemas_accept_and_refuse_what_the_decoder_does(event):
    decoded = decode_record(json.dumps(event).encode())
    refused = isinstance(decoded, Refusal)
    if not (refused and "is above tests_total" in decoded.reason):
        assert sum(each.is_valid(event) for each in VALIDATORS) == (0 if refused else 1)


@given(st.sampled_from(["2026-09-14T10:03:00", "2026-09-14", "yesterday", 1789380180]))
def test_a_time_needs_its_zone_even_where_formats_go_unchecked(moment):
    assert not VALIDATORS[0].is_valid(load("examples/submission.json") | {"timestamp": moment})


def test_every_link_in_the_asyncapi_file_leads_somewhere():
    links = []
    document = json.loads(
        (FOLDER / "asyncapi.json").read_bytes(),
        object_hook=lambda node: links.append(node.get("$ref")) or node,
    )
    assert any(links)
    for link in filter(None, links):
        node = document
        for step in link.removeprefix("#/").split("/"):
            assert step in node, link
            node = node[step]
