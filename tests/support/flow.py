"""Seeded traffic as platforms send it: with retries, late uploads, regrades and mistakes."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec
from kafka import KafkaProducer

from mastery.schemas import Erasure, Submission
from support.traffic import random_outcome, random_submissions
from support.waiting import wait_for

COURSES = ("default", "default", "default", "maths")


class Flow:
    def __init__(self, connection, audit, draw, students):
        self.topic, self.audit, self.draw = connection.topics.submissions, audit, draw
        self.students, self.submissions = students, 0
        settings = {"acks": "all", "linger_ms": 5, "delivery_timeout_ms": 200_000}
        self.producer = KafkaProducer(**connection.client_settings(), **settings)
        self._sender, self._sending = ThreadPoolExecutor(1), []
        self._held_back, self._uncorrected, self._erased = [], [], []

    def start(self, count):
        """Send this many new submissions in the background, and return at a random point."""
        inputs, invalid = self._inputs(count), self._invalid()
        self.audit.sent(inputs, invalid)
        records = self._records(inputs) + [(None, value) for value in invalid]
        self.draw.shuffle(records)
        cut, reached = self.draw.randrange(len(records)), threading.Event()
        self._sending.append(self._sender.submit(self._send, records, cut, reached))
        wait_for(reached.is_set, "traffic to flow")

    def erase_or_restore_someone(self):
        """Call this only when all is processed, or what counts as erased would be a race."""
        if self._erased and self.draw.random() < 0.4:
            erasure = Erasure(type="restore", student=self._erased.pop(0))
        else:
            self._erased.append(f"s{self.draw.randrange(self.students)}")
            erasure = Erasure(type="erase", student=self._erased[-1])
        self.audit.sent([erasure], [])
        value, key = msgspec.json.encode(erasure), erasure.student.encode()
        self.producer.send(self.topic, value, key).get()

    def flush(self):
        for sending in self._sending:
            for record in sending.result():
                record.get()
        self._sending = []

    def close(self):
        self._sender.shutdown(cancel_futures=True)
        self.producer.close(timeout=1)

    def _send(self, records, cut, reached):
        sent = []
        for number, (key, value) in enumerate(records):
            sent.append(self.producer.send(self.topic, value, key))
            if number == cut:
                reached.set()
        return sent

    def _inputs(self, count):
        draw = self.draw
        fresh = random_submissions(draw, count, self.students, self.submissions, COURSES)
        self.submissions += count
        late, self._held_back = self._held_back, fresh[::20]
        del fresh[::20]
        # Each is corrected once at most, so that no count depends on the order of arrival.
        corrections = [self._correction(original) for original in self._uncorrected]
        self._uncorrected = draw.sample(fresh + self._held_back, count // 25)
        inputs = fresh + late + corrections
        return inputs + draw.choices(inputs, k=count // 10)

    def _correction(self, original):
        names = {field: getattr(original, field) for field in ("course", "student", "event_id")}
        if self.draw.random() < 0.3:
            return Submission(**names, void=True)
        place = {"question": original.question, "timestamp": original.timestamp}
        return Submission(**names, **place, revision=1, **random_outcome(self.draw))

    def _invalid(self):
        nameless = {"question": f"q{self.submissions}", "correct": True}
        return [json.dumps(nameless).encode(), b'{"broken": %d' % self.submissions]

    def _records(self, inputs):
        """Most go one to a record and keyed; some have no key, or share an array with others."""
        encode, records, rest = msgspec.json.encode, [], list(inputs)
        while rest:
            kind = self.draw.random()
            if kind < 0.02:
                records.append((None, encode(rest[-20:])))
                del rest[-20:]
            else:
                one = rest.pop()
                records.append((None if kind < 0.1 else one.student.encode(), encode(one)))
        return records
