# Amazon EC2: m5.xlarge, c7gn.2xlarge. The format is in docs/similarity.md.
places: nodes
sizes:
  nano: {cpu: 125m}
  micro: {cpu: 250m}
  small: {cpu: 500m}
  medium: {cpu: 1}
  large: {cpu: 2}
  xlarge: {cpu: 4}
  "{n}xlarge": {cpu: 4}
  metal: {cpu: 96}
  "metal-{n}xl": {cpu: 4}
offered: [large, xlarge, 2xlarge, 4xlarge, 12xlarge]
tree:
  # In these early families a size word stands for another number of processors.
  - {specialization: general, gib_per_cpu: 1.7, names: ["m1.{size}"], sizes: {small: {cpu: 1}}}
  - {specialization: compute, gib_per_cpu: 1, names: ["c1.{size}"], sizes: {medium: {cpu: 2}, xlarge: {cpu: 8}}}
  - {specialization: memory, gib_per_cpu: 8, names: ["m2.{size}"], sizes: {xlarge: {cpu: 2}, "{n}xlarge": {cpu: 2}}}
  - {specialization: storage, gib_per_cpu: 7, names: ["hs1.{size}"], sizes: {8xlarge: {cpu: 16}}}
  - {specialization: burstable, gib_per_cpu: 4, names: ["t#*.{size}"], offered: [medium, large, xlarge, 2xlarge]}
  - {specialization: compute, gib_per_cpu: 2, names: ["c#*.{size}", "cc#.{size}", "hpc#*.{size}"]}
  - {specialization: memory, gib_per_cpu: 8, names: ["r#*.{size}", "x#*.{size}", "z#*.{size}", "u*.{size}", "cr#.{size}"]}
  - {specialization: accelerated, gib_per_cpu: 4, names: ["p#*.{size}", "g*.{size}", "f#*.{size}", "cg#.{size}", "inf#*.{size}", "trn#*.{size}", "dl#*.{size}", "vt#*.{size}"], offered: []}
  - {specialization: storage, gib_per_cpu: 4, names: ["i*.{size}", "d#*.{size}", "h*.{size}"]}
  - {specialization: general, gib_per_cpu: 2, names: ["a1.{size}"]}
  - {specialization: general, gib_per_cpu: 4, names: ["*#*.{size}"]}
