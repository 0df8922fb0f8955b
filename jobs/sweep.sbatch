#!/usr/bin/env bash
# sbatch [SBATCH_OPTION...] jobs/sweep.sbatch [CONFIG [MMDKIT_OPTION...]]
# A test over many bandwidths. CONFIG defaults to config/sweep.ini.
#SBATCH --job-name=mmdkit-sweep
#SBATCH --nodes=2 --ntasks-per-node=2 --cpus-per-task=2
#SBATCH --time=04:00:00 --signal=USR1@180 --requeue
#SBATCH --output=%x-%j.log --open-mode=append

# Slurm runs a copy of this file, and knows where the original lies.
# shellcheck source=jobs/common.sh
source "${MMDKIT_JOBS:=$(squeue -hj "$SLURM_JOB_ID" -o %o | sed 's|/sweep\.sbatch.*||')}/common.sh" || exit
run_mmdkit sweep "$@"
