# Unit tests of the alert rules, for `promtool test rules`.
rule_files: [../../deploy/chart/monitoring/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: one advisor of two disappears, and a restart is no outage
    interval: 1m
    input_series:
      - {series: 'cbr_source_up{job="a", instance="1"}', values: 1+0x9 stale}
      - {series: 'cbr_source_up{job="b", instance="2"}', values: 1+0x9 stale}
      - {series: 'cbr_source_up{job="b", instance="3"}', values: _x12 1+0x20}
    alert_rule_test:
      - {alertname: CbrDown, eval_time: 14m}
      - alertname: CbrDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations: {summary: "An advisor is not running, or is not scraped."}

  - name: no advisor was ever scraped
    interval: 1m
    alert_rule_test:
      - alertname: CbrDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "An advisor is not running, or is not scraped."}

  - name: a blind advisor gives one alert, and none for each workload
    interval: 1m
    input_series:
      - {series: 'cbr_source_up{job="a"}', values: 1 0+0x30}
      - {series: 'cbr_advice_usable{job="a", workload="shop/api"}', values: 1 0+0x30}
      - {series: 'cbr_current_replicas{job="a", workload="shop/api"}', values: 4 stale}
    alert_rule_test:
      - {alertname: CbrBlind, eval_time: 4m}
      - {alertname: CbrWorkloadBlind, eval_time: 25m}
      - {alertname: CbrTooManyReplicas, eval_time: 25m}
      - alertname: CbrBlind
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations: {summary: The advisor cannot see the cluster. Its /readyz says why.}

  - name: a workload without measurements is named, unless it is switched off
    interval: 1m
    input_series:
      - {series: 'cbr_advice_usable{workload="shop/api"}', values: 0+0x20}
      - {series: 'cbr_current_replicas{workload="shop/api"}', values: 4+0x20}
      - {series: 'cbr_advice_usable{workload="shop/off"}', values: 0+0x20}
      - {series: 'cbr_current_replicas{workload="shop/off"}', values: 0+0x20}
    alert_rule_test:
      - alertname: CbrWorkloadBlind
        eval_time: 16m
        exp_alerts:
          - exp_labels: {workload: shop/api, severity: warning}
            exp_annotations: {summary: shop/api has no measurements. /advice/shop/api says why.}

  - name: only advice that stays far from the count alerts
    interval: 1m
    input_series:
      - {series: 'cbr_current_replicas{workload="short"}', values: 4+0x130}
      - {series: 'cbr_recommended_replicas{workload="short"}', values: 7+0x130}
      - {series: 'cbr_current_replicas{workload="followed"}', values: 4+0x5 7+0x125}
      - {series: 'cbr_recommended_replicas{workload="followed"}', values: 7+0x130}
      - {series: 'cbr_current_replicas{workload="near"}', values: 20+0x130}
      - {series: 'cbr_recommended_replicas{workload="near"}', values: 23+0x130}
      - {series: 'cbr_current_replicas{workload="idle"}', values: 10+0x130}
      - {series: 'cbr_recommended_replicas{workload="idle"}', values: 3+0x130}
      - {series: 'cbr_current_replicas{workload="small"}', values: 3+0x130}
      - {series: 'cbr_recommended_replicas{workload="small"}', values: 2+0x130}
    alert_rule_test:
      - alertname: CbrTooFewReplicas
        eval_time: 11m
        exp_alerts:
          - exp_labels: {workload: short, severity: warning}
            exp_annotations: {summary: short should grow to 7 replicas.}
      - {alertname: CbrTooManyReplicas, eval_time: 1h}
      - alertname: CbrTooManyReplicas
        eval_time: 125m
        exp_alerts:
          - exp_labels: {workload: idle, severity: info}
            exp_annotations: {summary: idle could shrink to 3 replicas.}

  - name: a lasting obstacle to applying alerts, and a rollout does not
    interval: 1m
    input_series:
      - {series: 'cbr_apply_blocked{workload="shop/api", reason="reverted"}', values: 1+0x20}
      - {series: 'cbr_apply_blocked{workload="shop/web", reason="rollout"}', values: 1+0x20}
    alert_rule_test:
      - alertname: CbrApplyBlocked
        eval_time: 16m
        exp_alerts:
          - exp_labels: {workload: shop/api, reason: reverted, severity: warning}
            exp_annotations: {summary: "The advice for shop/api is not applied: reverted."}
