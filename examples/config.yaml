# Every key is optional. docs/configuration.md lists them all.
weights: weights.yaml
advisor:
  top: 3
defaults:
  sla: p99=500ms
  min: 2
workloads:
  shop/checkout:
    sla: p99=250ms, error-rate=1%
    max: 30
    time_zone: Europe/Berlin
    floors:
      - from: 2026-11-27T00:00:00+01:00
        to: 2026-11-28T00:00:00+01:00
        min: 12
