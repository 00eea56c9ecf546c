"""The three student models on Quix Streams. The last argument is its processing guarantee."""

import sys
from typing import Any

from plain_models import BROKER, GROUP, INPUT, OUTPUT, STATE_DIR, key_of, update
from quixstreams import Application, State

app = Application(
    broker_address=BROKER,
    consumer_group=GROUP,
    auto_offset_reset="earliest",
    state_dir=STATE_DIR,
    processing_guarantee=sys.argv[-1],
    loglevel="WARNING",
    # Large batches, and no pause when librdkafka's queue is full.
    producer_extra_config={"linger.ms": 100, "queue.buffering.max.messages": 1_000_000},
    consumer_extra_config={"fetch.queue.backoff.ms": 10},
)


def track(submission: dict[str, Any], state: State) -> list[dict[str, Any]]:
    student = state.get("student") or {}
    events = update(student, submission)
    state.set("student", student)
    return events


stream = app.dataframe(app.topic(INPUT)).apply(track, stateful=True, expand=True)
stream.to_topic(app.topic(OUTPUT, key_serializer="json"), key=key_of)
app.run()
