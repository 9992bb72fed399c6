name: mlp
lam: 0.001
hidden: [8]
damping: 0.01
regression: false
