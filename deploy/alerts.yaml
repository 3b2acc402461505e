# Example rules for Prometheus. Name this file under rule_files, and tune the thresholds.
groups:
  - name: millrace-service
    rules:
      - alert: MillraceUnreachable
        expr: up{job="millrace"} == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "The API is down, or cannot reach its database."}
      - alert: MillraceHasNoScheduler
        expr: millrace_scheduler_up == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "No scheduler leads, so no job makes progress."}
      - alert: MillraceLacksSecondary
        expr: millrace_database_lacks_secondary == 1
        for: 1m
        labels: {severity: page}
        annotations: {summary: "Launches and highly available jobs wait for a standby."}
      - alert: MillraceZoneDown
        expr: millrace_zone_up == 0
        for: 2m
        labels: {severity: ticket}
        annotations: {summary: "Zone {{ $labels.zone }} is down; a second loss would stop the region."}
      - alert: MillraceSchedulerFlapping
        expr: delta(millrace_scheduler_term[15m]) > 5
        labels: {severity: ticket}
        annotations: {summary: "The lead keeps changing hands."}
      - alert: MillraceServerErrors
        expr: sum(rate(millrace_http_requests_total{code=~"5.."}[5m])) / sum(rate(millrace_http_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "More than 5% of requests fail on the service's side."}
  - name: millrace-jobs
    rules:
      - alert: JobFailed
        expr: dataflow_job_is_failed == 1
        labels: {severity: ticket}
        annotations: {summary: "Job {{ $labels.job_name }} of {{ $labels.project_id }} has failed."}
      - alert: JobNotHighlyAvailable
        expr: dataflow_job_high_availability_mode{status="Establishing High Availability"} == 1
        for: 2m
        labels: {severity: page}
        annotations: {summary: "Job {{ $labels.job_name }} has no secondary, and its output waits."}
      - alert: StreamFallingBehind
        expr: dataflow_job_system_lag > 300
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "Input of {{ $labels.job_name }} has waited {{ $value }} s."}
      - alert: StreamHasLateRows
        # The second half is for rows that were late before the job was first scraped.
        expr: increase(millrace_job_late_rows_total[15m]) > 0 or (millrace_job_late_rows_total > 0 unless millrace_job_late_rows_total offset 15m)
        labels: {severity: ticket}
        annotations: {summary: "Rows came too late for {{ $labels.stage }} of {{ $labels.job_name }}. Its messages say where they are."}
      - alert: JobStuckPending
        expr: dataflow_job_status{status="Pending"} == 1
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "Job {{ $labels.job_name }} is still waiting. Its messages say what for."}
      - alert: JobSpendingFast
        expr: delta(millrace_job_cost[1h]) > 10
        labels: {severity: ticket}
        annotations: {summary: "Job {{ $labels.job_name }} has cost {{ $value }} in an hour."}
