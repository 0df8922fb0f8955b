# Programs for several ranks, which tests/cli/test_ranks.py starts.
function(ranks_program name)
  add_executable(${name} ${name}.cpp)
  mmdkit_compile_options(${name})
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ..)
  target_link_libraries(${name} PRIVATE MPI::MPI_CXX ${ARGN})
endfunction()

ranks_program(communicator_test mmdkit_parallel GTest::gmock)
ranks_program(door_in_memory mmdkit_api)
ranks_program(lone_failure mmdkit_world)
ranks_program(distributed_samples_test mmdkit_api GTest::gmock)
