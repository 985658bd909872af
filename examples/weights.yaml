# The default weights, with more for the time of day and none for the node.
base: default
time_of_day: 0.1
node_type: 0
node_utilization: 0
