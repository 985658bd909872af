# Held out from tuning: a large fleet that bursts past its request, with a tight SLA and late, noisy metrics.
name: slow-starting
sla: p99=200ms
workers: 4
service_time: 25ms
timeout: 2s
cpu_request: 2000m
idle_cpu: 15%
saturated_cpu: 180%
startup: 4m
mean_replicas: 40
min: 3
arrival_noise: 5%
monitoring: { lag: 30s, window: 60s, cpu_noise: 8%, latency_noise: 12% }
