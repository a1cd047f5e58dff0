#!/usr/bin/env bash
# Measures the gross code's logical error rates on eight GPUs. If the job is requeued or submitted
# again, it resumes from gross.csv.
# Needs `pip install '.[sinter]' mpi4py`, and an MPI that works with srun.
#SBATCH --ntasks=1 --time=04:00:00 --requeue
#SBATCH hetjob
#SBATCH --ntasks=8 --gpus-per-task=1

# Rank 0 hands out ranges of shots to the others and writes the file, so it needs no GPU.
srun --het-group=0,1 qbaton collect --mpi --backend cuda --preset balanced \
    --code gross --p 0.0007 0.001 0.002 0.003 --max_shots 1e11 --max_errors 200 --save gross.csv
