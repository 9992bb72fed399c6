name: logistic
lam: null
