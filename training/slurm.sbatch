#!/usr/bin/env bash
# Train on two machines with four GPUs each: sbatch training/slurm.sbatch words.parquet runs/compact
# The run folder must be on a disk that both see. Submitting again goes on from where it stopped.
#SBATCH --job-name=scriptvit
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --time=01:00:00
#SBATCH --signal=TERM@60

first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
srun torchrun --nnodes "$SLURM_NNODES" --nproc-per-node 4 \
    --rdzv-backend c10d --rdzv-endpoint "$first:29500" --rdzv-id "$SLURM_JOB_ID" \
    -m scriptvit train --recipe compact --data "$1" --out "$2"
