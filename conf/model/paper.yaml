name: paper
hidden: null
activation: tanh
dropout: null
learning_rate: 0.03
weight_decay: 0.0
