name: kernel
sigma: null
landmarks: 512
learning_rate: 0.03
weight_decay: 0.03
