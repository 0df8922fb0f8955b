# For find_package(mmdkit), which defines the target mmdkit::mmdkit.
enable_language(C) # FindHDF5 needs it.
include(${CMAKE_CURRENT_LIST_DIR}/mmdkitDependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/mmdkitTargets.cmake)
