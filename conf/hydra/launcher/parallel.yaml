# Joblib with two jobs at a time: each job already uses several cores.
defaults: [joblib]

n_jobs: 2
