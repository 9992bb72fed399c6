defaults: [common, debugging, learner: logistic, postcondition: lipschitz, _self_]
