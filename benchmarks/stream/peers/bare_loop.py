"""A bare confluent-kafka loop with its state in a dict, which a crash would lose."""

from collections import defaultdict
from typing import Any

import orjson
from confluent_kafka import Consumer, Producer
from plain_models import BROKER, GROUP, INPUT, OUTPUT, key_of, update

reading = {"group.id": GROUP, "auto.offset.reset": "earliest", "fetch.queue.backoff.ms": 10}
writing = {"linger.ms": 100, "queue.buffering.max.messages": 1_000_000}
consumer = Consumer({"bootstrap.servers": BROKER} | reading)
producer = Producer({"bootstrap.servers": BROKER, "delivery.report.only.error": True} | writing)
consumer.subscribe([INPUT])
students: defaultdict[str, dict[str, Any]] = defaultdict(dict)
while True:
    for record in consumer.consume(5000, timeout=0.1):
        submission = orjson.loads(record.value())
        for event in update(students[submission["student"]], submission):
            key = orjson.dumps(key_of(event))
            producer.produce(OUTPUT, orjson.dumps(event), key, record.partition())
    producer.poll(0)
