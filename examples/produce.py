"""Send submissions from Python. MASTERY_BROKER says where Kafka is, if not on localhost:9092."""

from mastery.streams import Producer

# Leaving the block waits until Kafka has them all, and raises if it does not.
with Producer() as producer:
    for attempt, passed in enumerate([4, 10], 1):
        producer.send(
            {
                # With the platform's own id, a submission that is sent twice counts once.
                "event_id": f"attempt-{attempt}",
                "course": "py101",
                "student": "ada",
                "question": "fizzbuzz",
                "skills": ["loops"],
                "tests_passed": passed,
                "tests_total": 10,
            }
        )
