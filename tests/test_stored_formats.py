"""What each release stored opens whole. The samples in tests/stored/ are never edited."""

import json
from pathlib import Path

import msgspec
import pytest

from mastery.models import Model, Tracker
from mastery.models.model import FORMAT_VERSION as MODEL_VERSION
from mastery.streams.history.format import FORMAT_VERSION as HISTORY_VERSION
from mastery.streams.history.restoring import restore
from mastery.streams.history.snapshot import Snapshot
from mastery.streams.model_log import ModelLog, model_file

STORED = Path(__file__).parent / "stored"


class Record(msgspec.Struct):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes]]


def records(name):
    return msgspec.json.Decoder(Record).decode_lines((STORED / name).read_bytes())


def holds(whole, part):
    """Whether all that is in `part` is in `whole`, to which later releases may add fields."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == (pytest.approx(part, abs=1e-5) if isinstance(part, float) else part)


def plain(value):
    return json.loads(msgspec.json.encode(value))


@pytest.mark.parametrize("version", range(1, MODEL_VERSION + 1))
def test_a_model_file_keeps_all_that_it_held(version):
    path = STORED / f"model-{version}.json"
    written = json.loads(path.read_text())
    del written["format_version"]
    assert holds(json.loads(Model.load(path).to_bytes()), written)


def test_a_models_topic_gives_the_same_versions():
    log, topic = ModelLog(), records("models-topic-1.jsonl")
    for record in topic:
        log.add(record)
    assert [(v.version, v.rollback_to) for v in log.versions["py101"]] == [
        (1, None),
        (2, None),
        (3, 1),
    ]
    parts = [topic[offset].value for offset in log.versions["py101"][1].offsets]
    assert Model.from_bytes(model_file(parts)).q_matrix == {"q1": ("lists",)}


@pytest.mark.parametrize("version", range(1, HISTORY_VERSION + 1))
def test_a_history_gives_the_same_entries_mastery_and_forecast(version):
    expected = json.loads((STORED / f"history-{version}-expected.json").read_text())
    snapshot, tracker = Snapshot(), Tracker(Model.load(STORED / "model-1.json"))
    snapshot.add(records(f"history-{version}.jsonl"))
    histories = list(snapshot.histories())
    tracker.erasures = snapshot.erasures
    restore(tracker, histories)
    entries = [msgspec.structs.asdict(entry) for history in histories for entry in history.entries]
    assert holds(plain(entries), expected["entries"])
    assert snapshot.progress.offset == expected["offset"]
    # These meet each kind of erasure, a voided id, a duplicate and the forecast.
    applied = tracker.apply(expected["next_submissions"])
    assert applied.counts == expected["next_counts"]
    assert holds(plain(applied.updates), expected["next_updates"])
