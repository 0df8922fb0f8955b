cmake_minimum_required(VERSION 3.25)
project(
  mmdkit
  VERSION 0.2.0
  DESCRIPTION "Distributed Maximum Mean Discrepancy: two-sample tests, column matching, reweighting"
  LANGUAGES C CXX)

option(MMDKIT_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(MMDKIT_INSTALL "Build the command, and add the rules to install and package" ${PROJECT_IS_TOP_LEVEL})
option(MMDKIT_WITH_MPI "Without MPI, mmdkit runs on the threads of one process" ON)
option(MMDKIT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(src)
if(MMDKIT_INSTALL)
  add_subdirectory(apps)
  include(cmake/Install.cmake)
  include(cmake/Package.cmake)
endif()
if(MMDKIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
