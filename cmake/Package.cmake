# `cpack` in the build folder makes the Debian packages mmdkit and libmmdkit-dev.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The mmdkit project" CACHE STRING "The maintainer that the packages name")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(CPACK_DEBIAN_COMMAND_PACKAGE_NAME mmdkit)
set(CPACK_DEBIAN_COMMAND_PACKAGE_SECTION science)
set(CPACK_DEBIAN_COMMAND_DESCRIPTION "The mmdkit command, which runs alone or under mpirun or srun.")
set(CPACK_DEBIAN_COMMAND_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_COMMAND_PACKAGE_RECOMMENDS openmpi-bin)
set(CPACK_DEBIAN_COMMAND_PACKAGE_SUGGESTS "python3, slurm-client")

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libmmdkit-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The static C++ library, its headers and its CMake package.")
# The packages behind mmdkitDependencies.cmake.
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
    "g++, libeigen3-dev, libfmt-dev, libhdf5-dev, libhwy-dev, libicu-dev, liblzf-dev, libopenmpi-dev, libxxhash-dev, pkgconf, zlib1g-dev")

include(CPack)
