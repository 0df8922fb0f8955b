#!/usr/bin/env bash
# One task of the job array that jobs/submit-array starts: COMMAND CONFIG OUT [VARIABLE=VALUE...].
#SBATCH --job-name=mmdkit-array
#SBATCH --nodes=1 --ntasks-per-node=1 --cpus-per-task=2
#SBATCH --time=04:00:00 --signal=USR1@180 --requeue --open-mode=append

for setting in "${@:4}"; do export "${setting?}"; done
# shellcheck source=jobs/common.sh
source "$MMDKIT_JOBS/common.sh" || exit
# xargs splits at spaces and honours quotes, but unlike the shell it runs nothing that the line holds.
mapfile -d '' arguments < <(sed -n "${SLURM_ARRAY_TASK_ID}p" "$3/list.txt" | xargs printf '%s\0')
run_mmdkit "$1" "$2" "${arguments[@]}" --out "$3/$SLURM_ARRAY_TASK_ID"
