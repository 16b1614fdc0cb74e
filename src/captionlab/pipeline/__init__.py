"""What Snakemake and DVC share: jobs, receipts and the study folder."""
