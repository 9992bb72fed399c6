name: kernel_ridge
lam: null
sigma: null
landmarks: null
