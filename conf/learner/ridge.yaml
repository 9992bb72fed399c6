name: ridge
lam: null
