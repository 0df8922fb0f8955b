# These build as part of mmdkit, or as a project of their own against an installed mmdkit.
cmake_minimum_required(VERSION 3.25)
project(mmdkit_examples LANGUAGES CXX)
if(NOT TARGET mmdkit::mmdkit)
  find_package(mmdkit 0.1 REQUIRED)
endif()

add_executable(four_analyses four_analyses.cpp)
target_link_libraries(four_analyses PRIVATE mmdkit::mmdkit)

add_executable(any_command any_command.cpp)
target_link_libraries(any_command PRIVATE mmdkit::mmdkit)

if(MMDKIT_WITH_MPI)
  find_package(MPI REQUIRED COMPONENTS CXX)
  add_executable(on_communicator on_communicator.cpp)
  target_link_libraries(on_communicator PRIVATE mmdkit::mmdkit MPI::MPI_CXX)
endif()
