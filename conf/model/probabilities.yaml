name: probabilities
prefix: p_
