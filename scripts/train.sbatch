#!/usr/bin/env bash
# Trains with one process for each of the job's GPUs, and requeues itself until the run has finished.
# With the environment active:
#   sbatch [--gres=gpu:4 --nodes=2 ...] scripts/train.sbatch optimizer=stnadam_sarah data.root=DIR
#SBATCH --job-name=lowlight
#SBATCH --nodes=1
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-gpu=4
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# In an array, one task's SLURM_JOB_ID is also the name of the whole array.
job=$SLURM_JOB_ID
if [[ -n ${SLURM_ARRAY_JOB_ID:-} ]]; then
  job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
fi

tasks=() # without GPUs, as many as were asked for
if ((${SLURM_GPUS_ON_NODE:-0} > 0)); then
  tasks=(--ntasks=$((SLURM_GPUS_ON_NODE * ${SLURM_JOB_NUM_NODES:-1})) --ntasks-per-node="$SLURM_GPUS_ON_NODE")
fi
# Some versions of srun do not inherit the number of cores, and would give each task one.
cores=${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_PER_GPU:-1}}
unset SLURM_CPUS_PER_GPU # srun takes only one of the two

# Two minutes before the time limit, tell every task to save at the end of its step and exit.
out_of_time=false
trap 'out_of_time=true; scancel --signal=USR1 "$job"' USR1

srun "${tasks[@]}" --cpus-per-task="$cores" --kill-on-bad-exit=1 lowlight train "$@" &
wait $!
status=$?
if $out_of_time; then
  wait $! # the signal ended the first wait
  status=$?
  # The requeued job runs the same command, which finds the same run folder and resumes.
  ((status == 0)) || scontrol requeue "$job"
fi
exit "$status"
