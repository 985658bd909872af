# A database slows as demand nears its capacity, and fails the highest peaks whatever the replica count.
name: dependency-limited
sla: p99=300ms
workers: 2
service_time: 20ms
timeout: 5s
cpu_request: 500m
idle_cpu: 5%
saturated_cpu: 120%
startup: 90s
mean_replicas: 12
dependency: { latency: 5ms, overloaded: 0.2% }
