name: paper
hidden: null
activation: tanh
dropout: null
learning_rate: 0.01
weight_decay: 0.0
