name: tabular
hidden: [64]
activation: relu
dropout: 0.2
cuts: 32
learning_rate: 0.01
weight_decay: 0.3
