#!/usr/bin/env bash
# sbatch [SBATCH_OPTION...] jobs/associate.sbatch [CONFIG [MMDKIT_OPTION...]]
# Shares of the variation, each given the others. CONFIG defaults to config/associate.ini.
#SBATCH --job-name=mmdkit-associate
#SBATCH --nodes=2 --ntasks-per-node=2 --cpus-per-task=2
#SBATCH --time=04:00:00 --signal=USR1@180 --requeue
#SBATCH --output=%x-%j.log --open-mode=append

# Slurm runs a copy of this file, and knows where the original lies.
# shellcheck source=jobs/common.sh
source "${MMDKIT_JOBS:=$(squeue -hj "$SLURM_JOB_ID" -o %o | sed 's|/associate\.sbatch.*||')}/common.sh" || exit
run_mmdkit associate "$@"
