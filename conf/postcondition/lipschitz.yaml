name: lipschitz
bound: null
weight: 100.0
