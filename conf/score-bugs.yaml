defaults: [common, _self_]

cases: ???
methods: [auto, duti]
