#!/usr/bin/env bash
# The build script of recipe.yaml. Both steps use one build folder, so the second compiles only the languages' modules
# and what calls MPI.
set -euo pipefail
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$CPU_COUNT}
export CCACHE_DIR=${CCACHE_DIR:-$SRC_DIR/ccache}
# r-base brings a second compiler, whose C library would otherwise be on this path.
export CMAKE_PREFIX_PATH=$PREFIX

# shellcheck disable=SC2086
cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_CXX_FLAGS_RELEASE=-O2 -DMMDKIT_BUILD_TESTS=OFF
cmake --build build
cmake --install build --component command --strip

"$PREFIX/bin/python" -m pip install --verbose --no-build-isolation --no-deps . -C build-dir=build \
  -C cmake.define.MMDKIT_R="$PWD/r" -C cmake.define.RSCRIPT="$PREFIX/bin/Rscript"

# Only the tarball holds the vignette.
export MMDKIT_BUILD=$PWD/build
"$PREFIX/bin/R" CMD build r
"$PREFIX/bin/R" CMD INSTALL --strip mmdkit_*.tar.gz
