# Workers export sums, and these rules turn them into scores. docs/monitoring.md lists them.
groups:
  - name: mastery-forecasts
    interval: 2m
    rules:
      # Only the model in use counts, so a new one starts with a clean record.
      - record: course_version:mastery_model:in_use
        expr: count_values by (course) ("version", max by (course) (mastery_model_version))

      # A response that a retry has changed was withdrawn, and counted again.
      - record: course:mastery_forecasts_above:increase7d
        expr: |
          sum by (course, outcome, bound, previous) (
            (
              increase(mastery_forecasts_above_total{entry="counted"}[7d])
              or -increase(mastery_forecasts_above_total{entry="withdrawn"}[7d])
            ) and on (course, version) course_version:mastery_model:in_use
          )
      - record: course:mastery_forecast_chance:increase7d
        expr: |
          sum by (course, tenth) (
            (
              increase(mastery_forecast_chance_total{entry="counted"}[7d])
              or -increase(mastery_forecast_chance_total{entry="withdrawn"}[7d])
            ) and on (course, version) course_version:mastery_model:in_use
          )
      - record: course:mastery_responses:increase7d
        expr: sum by (course) (course:mastery_forecasts_above:increase7d{bound="0.00"})

      # Each bin alone: all from its bound up, less all from the next bound up.
      - record: course:mastery_forecasts_in_bin:increase7d
        expr: |
          sum without (previous) (
            course:mastery_forecasts_above:increase7d
            - on (course, outcome, bound) label_replace(
                course:mastery_forecasts_above:increase7d, "bound", "$1", "previous", "(.*)"
              )
            or on (course, outcome, bound) course:mastery_forecasts_above:increase7d
          )
      - record: course:mastery_forecasts_in_tenth:increase7d
        expr: |
          sum by (course, outcome, tenth) (
            label_replace(course:mastery_forecasts_in_bin:increase7d, "tenth", "$1", "bound", "(...).")
          )

      # Of all pairs of a wrong and a right response, the share in which the right one had the
      # higher forecast. A pair within one bin counts as half.
      - record: course:mastery_auc:7d
        expr: |
          sum by (course) (
            course:mastery_forecasts_in_bin:increase7d{outcome="wrong"}
            * on (course, bound) (
              course:mastery_forecasts_above:increase7d{outcome="right"}
              - on (course, bound) course:mastery_forecasts_in_bin:increase7d{outcome="right"} / 2
            )
          )
          / on (course) (
            course:mastery_forecasts_above:increase7d{outcome="wrong", bound="0.00"}
            * on (course) course:mastery_forecasts_above:increase7d{outcome="right", bound="0.00"}
            > 0
          )
      - record: course:mastery_log_loss:7d
        expr: |
          sum by (course) (
            (
              increase(mastery_forecast_log_loss_total{entry="counted"}[7d])
              or -increase(mastery_forecast_log_loss_total{entry="withdrawn"}[7d])
            ) and on (course, version) course_version:mastery_model:in_use
          )
          / (course:mastery_responses:increase7d > 0)
      - record: course:mastery_calibration_error:7d
        expr: |
          sum by (course) (
            abs(
              course:mastery_forecast_chance:increase7d
              - on (course, tenth) course:mastery_forecasts_in_tenth:increase7d{outcome="right"}
            )
          )
          / (course:mastery_responses:increase7d > 0)
      - record: course:mastery_unknown_questions:ratio7d
        expr: |
          sum by (course) (
            increase(mastery_unknown_question_responses_total[7d])
            and on (course, version) course_version:mastery_model:in_use
          )
          / (course:mastery_responses:increase7d > 0)

  - name: mastery-operations
    rules:
      - record: result:mastery_submissions:rate5m
        expr: sum by (result) (rate(mastery_submissions_total[5m]))
      - record: le:mastery_commit_latency_seconds_bucket:rate5m
        expr: sum by (le) (rate(mastery_commit_latency_seconds_bucket[5m]))
      - record: course:mastery_model_age:seconds
        expr: time() - max by (course) (mastery_model_published_timestamp_seconds)
