# promtool test rules deploy/prometheus/alerts_test.yml
# The scores are given here. The tests under tests/ work them out from real workers' counters.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: drift takes a clear gap from the trained figure, and enough responses
    interval: 1m
    input_series:
      - {series: 'course:mastery_calibration_error:7d{course="drifted"}', values: 0.1x70 0.02x10}
      - {series: 'mastery_model_trained_calibration_error{course="drifted",instance="a"}', values: 0.02x80}
      - {series: 'mastery_model_trained_calibration_error{course="drifted",instance="b"}', values: 0.02x80}
      - {series: 'course:mastery_responses:increase7d{course="drifted"}', values: 5000x80}
      - {series: 'course:mastery_calibration_error:7d{course="as trained"}', values: 0.1x80}
      - {series: 'mastery_model_trained_calibration_error{course="as trained"}', values: 0.08x80}
      - {series: 'course:mastery_responses:increase7d{course="as trained"}', values: 5000x80}
      - {series: 'course:mastery_calibration_error:7d{course="quiet"}', values: 0.2x80}
      - {series: 'mastery_model_trained_calibration_error{course="quiet"}', values: 0.02x80}
      - {series: 'course:mastery_responses:increase7d{course="quiet"}', values: 500x80}
    alert_rule_test:
      - {eval_time: 30m, alertname: MasteryDrift}
      - eval_time: 65m
        alertname: MasteryDrift
        exp_alerts:
          - exp_labels: {severity: warning, course: drifted}
            exp_annotations:
              summary: The forecasts of drifted no longer match its responses.
              runbook: docs/monitoring.md#masterydrift
      - {eval_time: 75m, alertname: MasteryDrift}

  - name: an old model matters only while it is used
    interval: 1m
    input_series:
      - {series: 'course:mastery_model_age:seconds{course="old"}', values: 16000000x70}
      - {series: 'course:mastery_responses:increase7d{course="old"}', values: 500x70}
      - {series: 'course:mastery_model_age:seconds{course="ended"}', values: 16000000x70}
      - {series: 'course:mastery_responses:increase7d{course="ended"}', values: 0x70}
      - {series: 'course:mastery_model_age:seconds{course="young"}', values: 15000000x70}
      - {series: 'course:mastery_responses:increase7d{course="young"}', values: 500x70}
    alert_rule_test:
      - {eval_time: 30m, alertname: MasteryModelStale}
      - eval_time: 65m
        alertname: MasteryModelStale
        exp_alerts:
          - exp_labels: {severity: info, course: old}
            exp_annotations:
              summary: The model of old is over 180 days old, and in use.
              runbook: docs/monitoring.md#masterymodelstale

  - name: unknown questions
    interval: 1m
    input_series:
      - {series: 'course:mastery_unknown_questions:ratio7d{course="rewritten"}', values: 0.3x70}
      - {series: 'course:mastery_responses:increase7d{course="rewritten"}', values: 500x70}
      - {series: 'course:mastery_unknown_questions:ratio7d{course="steady"}', values: 0.1x70}
      - {series: 'course:mastery_responses:increase7d{course="steady"}', values: 500x70}
      - {series: 'course:mastery_unknown_questions:ratio7d{course="quiet"}', values: 1x70}
      - {series: 'course:mastery_responses:increase7d{course="quiet"}', values: 5x70}
    alert_rule_test:
      - {eval_time: 30m, alertname: MasteryUnknownQuestions}
      - eval_time: 65m
        alertname: MasteryUnknownQuestions
        exp_alerts:
          - exp_labels: {severity: warning, course: rewritten}
            exp_annotations:
              summary: Over 20% of responses in rewritten are to questions new to its model.
              runbook: docs/monitoring.md#masteryunknownquestions

  - name: a held model alerts once, until it is published
    interval: 1m
    input_series:
      - {series: 'mastery_retraining_held{course="c",instance="a"}', values: 0 1 0}
      - {series: 'mastery_retraining_held{course="c",instance="b"}', values: 0 1 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: MasteryModelHeld}
      - eval_time: 1m
        alertname: MasteryModelHeld
        exp_alerts:
          - exp_labels: {severity: info, course: c}
            exp_annotations:
              summary: A better model of c waits for a person.
              runbook: docs/monitoring.md#masterymodelheld
      - {eval_time: 2m, alertname: MasteryModelHeld}

  - name: a refused model
    interval: 1m
    input_series:
      - {series: 'mastery_models_refused_total', values: 0x5 1x80}
    alert_rule_test:
      - {eval_time: 4m, alertname: MasteryModelRefused}
      - eval_time: 10m
        alertname: MasteryModelRefused
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A published model could not be read, and the one before it stays in use.
              runbook: docs/monitoring.md#masterymodelrefused
      - {eval_time: 75m, alertname: MasteryModelRefused}

  - name: a failed run
    interval: 1m
    input_series:
      - {series: 'mastery_retraining_failed', values: 0x20 1x20 0x5}
    alert_rule_test:
      - {eval_time: 20m, alertname: MasteryRetrainingFailed}
      - eval_time: 40m
        alertname: MasteryRetrainingFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Retraining failed, or did not finish.
              runbook: docs/monitoring.md#masteryretrainingfailed
      - {eval_time: 45m, alertname: MasteryRetrainingFailed}

  - name: a failed course, though a later run of another succeeded
    interval: 1m
    input_series:
      - {series: 'mastery_retraining_failed', values: 0x20}
      - {series: 'mastery_retraining_decision{course="c",decision="failed"}', values: 1x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: MasteryRetrainingFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Retraining failed, or did not finish.
              runbook: docs/monitoring.md#masteryretrainingfailed

  - name: a killed run
    interval: 4m
    input_series:
      - {series: 'mastery_retraining_unfinished_since_timestamp_seconds', values: 1x100 0x20}
    alert_rule_test:
      - {eval_time: 6h, alertname: MasteryRetrainingFailed}
      - eval_time: 6h30m
        alertname: MasteryRetrainingFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Retraining failed, or did not finish.
              runbook: docs/monitoring.md#masteryretrainingfailed
      - {eval_time: 8h, alertname: MasteryRetrainingFailed}

  - name: a schedule that has stopped
    interval: 4m
    input_series:
      - {series: 'mastery_retraining_last_success_timestamp_seconds', values: 1x3000}
    alert_rule_test:
      - {eval_time: 7d23h, alertname: MasteryRetrainingOverdue}
      - eval_time: 8d1h
        alertname: MasteryRetrainingOverdue
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Retraining has not succeeded for 8 days.
              runbook: docs/monitoring.md#masteryretrainingoverdue

  - name: workers that serve nothing, and then are gone
    interval: 1m
    input_series:
      - {series: 'mastery_partitions{phase="serving",instance="a"}', values: 12x10 0x10 stale}
      - {series: 'mastery_partitions{phase="serving",instance="b"}', values: 0x21 stale}
    alert_rule_test:
      - {eval_time: 10m, alertname: MasteryWorkersDown}
      - eval_time: 20m
        alertname: MasteryWorkersDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker is serving any partition.
              runbook: docs/monitoring.md#masteryworkersdown
      - eval_time: 30m
        alertname: MasteryWorkersDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker is serving any partition.
              runbook: docs/monitoring.md#masteryworkersdown

  - name: lag adds up across workers
    interval: 1m
    input_series:
      - {series: 'mastery_lag_records{instance="a"}', values: 6000x20 0x5}
      - {series: 'mastery_lag_records{instance="b"}', values: 6000x26}
    alert_rule_test:
      - {eval_time: 10m, alertname: MasteryLag}
      - eval_time: 20m
        alertname: MasteryLag
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The workers have been over 10,000 records behind for 15 minutes.
              runbook: docs/monitoring.md#masterylag
      - {eval_time: 25m, alertname: MasteryLag}

  - name: many rejections
    interval: 1m
    input_series:
      - {series: 'mastery_submissions_total{result="applied"}', values: 0+1000x60}
      - {series: 'mastery_submissions_total{result="rejected"}', values: 0+20x60}
    alert_rule_test:
      - eval_time: 60m
        alertname: MasteryRejections
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 1% of the last hour's submissions were rejected.
              runbook: docs/monitoring.md#masteryrejections

  - name: a small share of rejections
    interval: 1m
    input_series:
      - {series: 'mastery_submissions_total{result="applied"}', values: 0+1000x60}
      - {series: 'mastery_submissions_total{result="rejected"}', values: 0+5x60}
    alert_rule_test:
      - {eval_time: 60m, alertname: MasteryRejections}

  - name: a few rejections on a quiet night
    interval: 1m
    input_series:
      - {series: 'mastery_submissions_total{result="applied"}', values: 0+1x60}
      - {series: 'mastery_submissions_total{result="rejected"}', values: 0x30 5x30}
    alert_rule_test:
      - {eval_time: 60m, alertname: MasteryRejections}
