# One job per Slurm task. Add your own, such as hydra.launcher.partition=gpu hydra.launcher.gpus_per_node=1
defaults: [submitit_slurm]

timeout_min: 120
cpus_per_task: 4
mem_gb: 16
max_num_timeout: 3
