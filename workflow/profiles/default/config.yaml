# Receipts decide what is stale (docs/pipeline.md); Snakemake's own records would disagree after a DVC run.
rerun-triggers: [mtime]
max-checksum-file-size: 0
# A killed run needs no `--unlock`: the study takes a lock of its own, which ends with its process.
rerun-incomplete: true
nolock: true
scheduler: greedy
# GPU jobs that may run at once on this machine.
resources: [gpu=1]
