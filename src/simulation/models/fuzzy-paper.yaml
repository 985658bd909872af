# The fuzzy paper's service. It gives the CPU limit, the SLA and the bounds; the rest is assumed.
name: fibonacci
sla: p99=250ms
workers: 1
service_time: 33ms # 5 ms of CPU at 150m
cpu_request: 150m
idle_cpu: 1%
startup: 30s
mean_replicas: 0
min: 1
max: 20
arrival_noise: 5%
