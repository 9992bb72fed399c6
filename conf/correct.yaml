defaults: [common, _self_]

train: ???
reviewed: ???
label: label
id_column: null
new_labels: []
regression: false
