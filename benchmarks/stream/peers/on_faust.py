"""The three student models on Faust, as its tutorial would have them."""

import sys
from typing import Any

import faust
from plain_models import BROKER, GROUP, INPUT, OUTPUT, STATE_DIR, key_of, update

app = faust.App(
    GROUP, broker=f"kafka://{BROKER}", topic_partitions=12, datadir=STATE_DIR, web_enabled=False
)
submissions = app.topic(INPUT, key_type=bytes)
mastery = app.topic(OUTPUT, key_serializer="json")
students = app.Table("students", default=dict)


@app.agent(submissions)
async def track(stream: Any) -> None:
    async for submission in stream:
        student = students[submission["student"]]
        events = update(student, submission)
        students[submission["student"]] = student
        for event in events:
            await mastery.send(key=key_of(event), value=event)


sys.argv[1:] = ["worker"]
app.main()
