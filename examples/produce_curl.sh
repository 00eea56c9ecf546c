#!/bin/sh
# Post a submission to any worker. The answer comes once Kafka has it.
set -eu

# The token goes through standard input, where `ps` cannot show it.
echo "Authorization: Bearer ${MASTERY_WRITE_TOKEN:-none}" |
  curl --silent --show-error --fail-with-body --retry 5 \
    --header @- --header 'Content-Type: application/json' \
    --data '{"event_id": "attempt-3", "course": "py101", "student": "grace",
             "question": "fizzbuzz", "skills": ["loops"], "correct": true}' \
    "${MASTERY_URL:-http://localhost:6066}/v1/submissions"
