groups:
  - name: cbr
    rules:
      - alert: CbrDown
        # By job, because a restart changes the instance. One advisor of several is missed for six hours.
        expr: |
          (group by (job) (max_over_time(cbr_source_up[6h])) unless group by (job) (cbr_source_up))
          or absent_over_time(cbr_source_up[6h])
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "An advisor is not running, or is not scraped."}

      - alert: CbrBlind
        expr: cbr_source_up == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The advisor cannot see the cluster. Its /readyz says why."}

      - alert: CbrWorkloadBlind
        # A workload at zero replicas has nothing to measure, and a blind advisor reports no current count.
        expr: cbr_advice_usable == 0 and cbr_current_replicas > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.workload }} has no measurements. /advice/{{ $labels.workload }} says why."}

      - alert: CbrTooFewReplicas
        expr: cbr_recommended_replicas >= 1.3 * cbr_current_replicas
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.workload }} should grow to {{ $value }} replicas."}

      - alert: CbrTooManyReplicas
        expr: |
          cbr_recommended_replicas <= cbr_current_replicas / 1.3
          and cbr_current_replicas - cbr_recommended_replicas >= 2
        for: 2h
        labels: {severity: info}
        annotations: {summary: "{{ $labels.workload }} could shrink to {{ $value }} replicas."}

      - alert: CbrApplyBlocked
        expr: cbr_apply_blocked{reason!~"rate-limit|rollout"} == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The advice for {{ $labels.workload }} is not applied: {{ $labels.reason }}."}
