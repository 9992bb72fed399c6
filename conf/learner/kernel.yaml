name: kernel
lam: null
sigma: null
landmarks: null
