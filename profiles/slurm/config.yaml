# snakemake --profile profiles/slurm. docs/running.md has the details.
executor: slurm
jobs: 20
cores: 16             # the most that one job asks for
local-cores: 2        # for the downloads, which run where Snakemake does
latency-wait: 60      # seconds for a result to show on a shared disk
resources:
  gpu: 12             # at once, in all; otherwise the limit is what this host has

# Your site's names go here.
# default-resources:
#   slurm_account: my-lab
#   slurm_partition: cpu
# set-resources:
#   train:
#     slurm_partition: gpu
#     runtime: 240
