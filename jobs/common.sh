#!/usr/bin/env bash
# What the job scripts of this folder share. Load your site's modules here.
#   MMDKIT               the executable (default: that of this checkout or installation, or mmdkit on the PATH)
#   MMDKIT_JOBS          this folder, for a job script that was copied elsewhere or renamed
#   MMDKIT_MAX_RESTARTS  how often a job may requeue itself (default: 100)
#   MMDKIT_MPI           srun's --mpi, one of `srun --mpi=list` (default: SLURM_MPI_TYPE, or else pmix)
# The scripts ask for no memory: Slurm would refuse --mem beside their --mem-per-cpu, and the other way round.

if [[ -z ${MMDKIT:-} ]]; then
  MMDKIT=$(realpath "$MMDKIT_JOBS")
  case $MMDKIT in
    */share/mmdkit/jobs) MMDKIT=${MMDKIT%/share/mmdkit/jobs}/bin/mmdkit ;;
    *) MMDKIT=$MMDKIT/../build/bin/mmdkit ;;
  esac
  [[ -x $MMDKIT ]] || MMDKIT=mmdkit
fi

# After sbatch --export=NONE, srun too would pass on nothing: no PATH, and none of the modules loaded here.
step() { srun --export=ALL "$@"; }

# The warning before the time limit makes mmdkit checkpoint and exit with 75. A rank that the warning meets
# in its first moments, before it can catch signals, ends with 128 + SIGUSR1.
stopped_by_warning() { (($1 == 75 || $1 == 128 + $(kill -l USR1))); }

# A job that was cancelled also stops with 75, and must stay cancelled.
still_running() { scontrol show job "$1" | grep -q 'JobState=RUNNING'; }

# A requeued job numbers its steps from 0 again, but Slurm 22.05 leaves the PMIx socket of an earlier step behind
# and then fails to start one of the same number. Each restart therefore passes over the numbers that were used.
skip_used_steps() {
  for _ in $(seq "${SLURM_RESTART_COUNT:-0}"); do step --mpi=none --nodes=1 --ntasks=1 --quiet true; done
}

# run_mmdkit COMMAND [CONFIG [OPTION...]]
# Goes on from the checkpoint if there is one, and puts the job back in the queue if time runs out.
run_mmdkit() {
  local config=${2:-$MMDKIT_JOBS/../config/$1.ini} status=0
  local job=$SLURM_JOB_ID
  [[ -n ${SLURM_ARRAY_JOB_ID:-} ]] && job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID

  skip_used_steps
  # srun does not inherit --cpus-per-task. Without --kill-on-bad-exit, the other ranks would wait for a dead one.
  export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
  step --mpi="${MMDKIT_MPI:-${SLURM_MPI_TYPE:-pmix}}" --kill-on-bad-exit --cpus-per-task="$OMP_NUM_THREADS" \
    "$MMDKIT" "$1" "${@:3}" --config "$config" --resume || status=$?

  if stopped_by_warning "$status" && still_running "$job"; then
    if ((${SLURM_RESTART_COUNT:-0} < ${MMDKIT_MAX_RESTARTS:-100})); then
      echo "Requeuing job $job." >&2
      scontrol requeue "$job"
    else
      echo "Job $job has reached MMDKIT_MAX_RESTARTS; submit it again, with a longer --time, to go on." >&2
    fi
  fi
  return "$status"
}
