# Azure virtual machines: Standard_D4s_v5, Standard_NC24ads_A100_v4. The format is in docs/similarity.md.
places: nodes
sizes:
  "{n}": {cpu: 1}
offered: ["2", "4", "8", "16", "32", "64"]
tree:
  # In the second D series the number is a rank, not a count of processors.
  - specialization: general
    gib_per_cpu: 3.5
    names: ["standard_d{size}_v2", "standard_ds{size}_v2"]
    sizes: {"1": {cpu: 1}, "2": {cpu: 2}, "3": {cpu: 4}, "4": {cpu: 8}, "5": {cpu: 16}}
  - specialization: memory
    gib_per_cpu: 7
    names: ["standard_d{size}_v2", "standard_ds{size}_v2"]
    sizes: {"11": {cpu: 2}, "12": {cpu: 4}, "13": {cpu: 8}, "14": {cpu: 16}, "15": {cpu: 20}}
  - {specialization: burstable, gib_per_cpu: 4, names: ["standard_b{size}*"]}
  - {specialization: compute, gib_per_cpu: 2, names: ["standard_f*{size}*", "standard_h*{size}*"]}
  - {specialization: memory, gib_per_cpu: 8, names: ["standard_e*{size}*", "standard_m*{size}*"]}
  - {specialization: storage, gib_per_cpu: 8, names: ["standard_l*{size}*"]}
  - {specialization: accelerated, gib_per_cpu: 7, names: ["standard_n*{size}*"], offered: []}
  - {specialization: general, gib_per_cpu: 4, names: ["standard_*{size}*"]}
