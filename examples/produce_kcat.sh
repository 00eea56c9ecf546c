#!/bin/sh
# Send a submission straight to Kafka. Each line is a student's id, a bar, and the JSON.
set -eu

# Java's partitioner puts it on the student's own partition, so no worker has to forward it.
kcat -P -K '|' -b "${MASTERY_BROKER:-localhost:9092}" -t "${MASTERY_PREFIX:-mastery}.submissions" \
  -X partitioner=murmur2_random -X enable.idempotence=true <<'END'
alan|{"event_id": "attempt-4", "course": "py101", "student": "alan", "question": "fizzbuzz", "skills": ["loops"], "score": 0.5}
END
