# Snakemake reads this on every run, beside any --profile.

# DVC says which params and code have changed, and which jobs never finished. The Snakefile asks it.
rerun-triggers: mtime
ignore-incomplete: true

# Snakemake's own lock would outlive a SIGKILL. Each job takes one that cannot.
nolock: true

# The default one needs a solver that is built for x86 alone.
scheduler: greedy

show-failed-logs: true
