# IBM Bluemix containers.
places: containers
sizes:
  pico: {memory: 64Mi}
  nano: {memory: 128Mi}
  micro: {memory: 256Mi}
  tiny: {memory: 512Mi}
  small: {memory: 1Gi}
  medium: {memory: 2Gi}
  large: {memory: 4Gi}
  x-large: {memory: 8Gi}
  "{n}x-large": {memory: 8Gi}
tree:
  - {specialization: general, names: ["{size}"]}
