# snakemake --workflow-profile slurm
executor: slurm
jobs: 50
latency-wait: 60
rerun-triggers: [mtime]
max-checksum-file-size: 0
rerun-incomplete: true
nolock: true
scheduler: greedy
# Your cluster's names go here:
# default-resources: {slurm_partition: gpu, slurm_account: my-lab}
