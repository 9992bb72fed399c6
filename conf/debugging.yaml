# What debug-labels and debug-lambda share.
train: null
label: label
trusted_items: null
trusted_label: null
tolerance: null
scale: null
id_column: null
ignore: []
seed: 0
solver:
  fit_tolerance: null
  fit_steps: 500
  solve_tolerance: null
  solve_steps: 2000
