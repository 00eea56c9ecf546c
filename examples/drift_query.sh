#!/bin/sh
# Ask Prometheus how much worse each course's forecasts are calibrated now than in training.
# It needs the rules in deploy/prometheus/recording.yml. The alert MasteryDrift watches the same.
set -eu

curl --silent --show-error --fail-with-body \
  --data-urlencode 'query=course:mastery_calibration_error:7d
    - on (course) max by (course) (mastery_model_trained_calibration_error)' \
  "${PROMETHEUS_URL:-http://localhost:9090}/api/v1/query"
