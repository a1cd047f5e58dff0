#!/usr/bin/env bash
# Measures the gross code's logical error rates on one machine with eight GPUs. If the job is
# requeued or submitted again, it resumes from gross.csv.
# Needs `pip install '.[sinter]'`.
#SBATCH --nodes=1 --ntasks=1 --gpus-per-node=8 --cpus-per-task=9
#SBATCH --time=04:00:00 --requeue

# One process has a thread for each GPU, and another that hands out shots and writes the file.
qbaton collect --devices 0 1 2 3 4 5 6 7 --backend cuda --preset auto \
    --code gross --p 0.0007 0.001 0.002 0.003 --max_shots 1e11 --max_errors 200 --save gross.csv
