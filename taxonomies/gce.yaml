# Google Compute Engine: n2-standard-4, e2-micro, a2-highgpu-2g. The format is in docs/similarity.md.
places: nodes
sizes:
  micro: {cpu: 250m}
  small: {cpu: 500m}
  medium: {cpu: 1}
  "{n}": {cpu: 1}
offered: ["2", "4", "8", "16", "32", "64"]
tree:
  - {specialization: accelerated, gib_per_cpu: 14, names: ["a2-megagpu-{size}"], sizes: {"{n}g": {cpu: 6}}}
  - {specialization: accelerated, gib_per_cpu: 7, names: ["a2-*gpu-{size}"], sizes: {"{n}g": {cpu: 12}}}
  - {specialization: accelerated, gib_per_cpu: 9, names: ["a#*gpu-{size}*"], sizes: {"{n}g": {cpu: 26}}}
  - {specialization: accelerated, gib_per_cpu: 4, names: ["g#-standard-{size}*"], offered: []}
  - {specialization: storage, gib_per_cpu: 8, names: ["z#*-highmem-{size}*"]}
  - {specialization: memory, gib_per_cpu: 8, names: ["*mem-{size}*"]}
  - {specialization: compute, gib_per_cpu: 1, names: ["*-highcpu-{size}*"]}
  - {specialization: compute, gib_per_cpu: 4, names: ["c2*-standard-{size}*", "h#*-standard-{size}*"]}
  - {specialization: general, gib_per_cpu: 4, names: ["*-standard-{size}*", "*custom-{size}-*"]}
  - {specialization: burstable, gib_per_cpu: 4, names: ["e#-{size}", "f1-{size}", "g1-{size}"], offered: []}
