#!/usr/bin/env bash
# Trains on all the job's GPUs, and requeues itself until the run has finished. With the environment active:
#   sbatch [--nodes=2 ...] scripts/train.sbatch experiment=paper optimizer=stnadam_sarah data.root=DIR
#SBATCH --job-name=lowlight
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# Two minutes before the time limit every task gets SIGUSR1, saves at the end of its step and exits with 128 + 10.
# The requeued job runs the same command, which finds the same run folder and resumes.
srun --kill-on-bad-exit=1 lowlight train "$@"
status=$?
if ((status == 128 + $(kill -l USR1))); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
