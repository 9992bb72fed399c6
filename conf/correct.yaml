defaults: [common, _self_]

train: ???
reviewed: ???
label: label
id_column: null
regression: false
