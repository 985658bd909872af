# Eight workers that mostly wait. They are all busy at 40% CPU, so an HPA at 70% never grows it.
name: io-bound
sla: p99=400ms
workers: 8
service_time: 40ms
timeout: 10s
cpu_request: 500m
idle_cpu: 3%
saturated_cpu: 40%
startup: 45s
mean_replicas: 8
