# docs/monitoring.md says what to do about each, under its name.
groups:
  - name: mastery-models
    rules:
      # AUC and log loss rise and fall with how hard the week's questions are. A sound model stays
      # calibrated on any of them, so that is what tells drift from a hard week.
      - alert: MasteryDrift
        expr: |
          course:mastery_calibration_error:7d
          - on (course) max by (course) (mastery_model_trained_calibration_error) > 0.04
          and on (course) course:mastery_responses:increase7d >= 2000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The forecasts of {{ $labels.course }} no longer match its responses.
          runbook: docs/monitoring.md#masterydrift

      - alert: MasteryModelStale
        expr: |
          course:mastery_model_age:seconds > 180 * 86400
          and on (course) course:mastery_responses:increase7d >= 100
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The model of {{ $labels.course }} is over 180 days old, and in use.
          runbook: docs/monitoring.md#masterymodelstale

      - alert: MasteryUnknownQuestions
        expr: |
          course:mastery_unknown_questions:ratio7d > 0.2
          and on (course) course:mastery_responses:increase7d >= 100
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Over 20% of responses in {{ $labels.course }} are to questions new to its model.
          runbook: docs/monitoring.md#masteryunknownquestions

      - alert: MasteryModelHeld
        expr: max by (course) (mastery_retraining_held) == 1
        labels: {severity: info}
        annotations:
          summary: A better model of {{ $labels.course }} waits for a person.
          runbook: docs/monitoring.md#masterymodelheld

      - alert: MasteryModelRefused
        expr: sum(increase(mastery_models_refused_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A published model could not be read, and the one before it stays in use.
          runbook: docs/monitoring.md#masterymodelrefused

      # A run that is killed reports nothing, and shows as one that never ends.
      - alert: MasteryRetrainingFailed
        expr: |
          max(mastery_retraining_failed) == 1
          or count(mastery_retraining_decision{decision="failed"})
          or time() - max(mastery_retraining_unfinished_since_timestamp_seconds > 0) > 6 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Retraining failed, or did not finish.
          runbook: docs/monitoring.md#masteryretrainingfailed

      - alert: MasteryRetrainingOverdue
        expr: time() - max(mastery_retraining_last_success_timestamp_seconds > 0) > 8 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Retraining has not succeeded for 8 days.
          runbook: docs/monitoring.md#masteryretrainingoverdue

  - name: mastery-workers
    rules:
      - alert: MasteryWorkersDown
        expr: absent(mastery_partitions{phase="serving"} > 0)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker is serving any partition.
          runbook: docs/monitoring.md#masteryworkersdown

      - alert: MasteryLag
        expr: sum(mastery_lag_records) > 10000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The workers have been over 10,000 records behind for 15 minutes.
          runbook: docs/monitoring.md#masterylag

      - alert: MasteryRejections
        expr: |
          sum(increase(mastery_submissions_total{result="rejected"}[1h]))
          > clamp_min(0.01 * sum(increase(mastery_submissions_total[1h])), 10)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the last hour's submissions were rejected.
          runbook: docs/monitoring.md#masteryrejections
