# OpenShift 2 gears. Bluemix has some of the same names: write bluemix/small for its size.
places: containers
sizes:
  small: {memory: 512Mi}
  medium: {memory: 1Gi}
  large: {memory: 2Gi}
tree:
  - {specialization: compute, names: ["{size}.highcpu"]}
  - {specialization: general, names: ["{size}"]}
