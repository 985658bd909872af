# Held out from tuning: a few quick-starting replicas behind a least-busy balancer, with a loose SLA.
# Latency gives little warning before it breaks, and the warning shrinks as replicas are added.
name: small-pooled
sla: p99=1s
workers: 2
service_time: 50ms
pooled: true
timeout: 15s
cpu_request: 250m
idle_cpu: 1%
saturated_cpu: 90%
startup: 15s
mean_replicas: 4
min: 1
arrival_noise: 4%
monitoring: { lag: 0s, window: 30s, cpu_noise: 2%, latency_noise: 8% }
