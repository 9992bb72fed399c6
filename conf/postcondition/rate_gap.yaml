name: rate_gap
group: null
bound: null
positive: null
weight: 100.0
