# shellcheck shell=bash
# What the scripts of this folder share. They run in the root of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export OMP_WAIT_POLICY=passive
# Open MPI may run as root, and does not probe the network.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
environments=${XDG_CACHE_HOME:-$HOME/.cache}/mmdkit-packaging

# environment NAME PACKAGE...
# Prints the folder of an environment of these packages from conda-forge. It is kept until they change.
environment() {
  local prefix=$environments/$1
  shift
  if [[ ! -f $prefix/packages || $(<"$prefix/packages") != "$*" ]]; then
    rm -rf "$prefix"
    micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >/dev/null || return
    echo "$*" >"$prefix/packages"
  fi
  echo "$prefix"
}

# Moves to an empty folder, which goes when the script ends.
enter_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
}

# same_answers FILE...
# Fails unless these results are equal outside `run`, which is the only part that a layout may change.
same_answers() {
  python3 - "$@" <<'END'
import json, sys
first, *others = ({**json.load(open(name)), "run": None} for name in sys.argv[1:])
assert first["p_value"] > 0 and all(other == first for other in others), "the results differ"
END
}
