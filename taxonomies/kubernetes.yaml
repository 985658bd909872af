# Names for common Kubernetes requests. A container without a type is placed by its requests.
places: containers
sizes:
  xs: {cpu: 100m, memory: 128Mi}
  s: {cpu: 250m, memory: 512Mi}
  m: {cpu: 500m, memory: 1Gi}
  l: {cpu: 1, memory: 2Gi}
  xl: {cpu: 2, memory: 4Gi}
  "{n}xl": {cpu: 2, memory: 4Gi}
tree:
  - {specialization: general, names: ["{size}"]}
