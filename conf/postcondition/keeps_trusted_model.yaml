name: keeps_trusted_model
column: null
max_gain_b: 0.0
weight: 100.0
