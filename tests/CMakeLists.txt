find_package(GTest REQUIRED)

# mmdkit_test_program(NAME source...)
function(mmdkit_test_program name)
  add_executable(${name} ${ARGN})
  mmdkit_compile_options(${name})
  # Optimising GoogleTest's macros takes far longer than running them.
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE .)
endfunction()

# One GoogleTest program for each layer that has a folder here.
file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS * analyses/*)
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME layer)
  if(NOT TARGET mmdkit_${layer} OR layer STREQUAL "cli")
    continue()
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "_mpi\\.cpp$")
  mmdkit_test_program(${layer}_tests ${sources})
  target_link_libraries(${layer}_tests PRIVATE mmdkit_${layer} GTest::gmock_main)
  add_test(NAME ${layer} COMMAND ${layer}_tests)
  set_tests_properties(${layer} PROPERTIES TIMEOUT 600)
endforeach()

# scripts/sanitize runs these tests again. As one unit they parse GoogleTest's headers only once, so the names
# in their anonymous namespaces must differ.
if(analysis_tests IN_LIST MMDKIT_SANITIZED_TARGETS)
  file(GLOB sources CONFIGURE_DEPENDS analyses/screen/*.cpp analyses/associate/*.cpp analyses/drift/*.cpp
       analyses/explain/*.cpp)
  mmdkit_test_program(analysis_tests ${sources} analyses/twosample/shared_control_test.cpp)
  set_target_properties(analysis_tests PROPERTIES UNITY_BUILD ON)
  target_compile_options(analysis_tests PRIVATE -Wno-subobject-linkage)
  target_link_libraries(analysis_tests PRIVATE mmdkit_screen mmdkit_associate mmdkit_drift mmdkit_explain
                                               GTest::gtest_main)
  # Instrumenting the rest of the shared control's layer would take a core-minute more.
  file(GLOB control CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/analyses/twosample/control/*.cpp)
  if(NOT control)
    message(FATAL_ERROR "The shared control has moved; name its folder in tests/CMakeLists.txt")
  endif()
  set_source_files_properties(${control} TARGET_DIRECTORY mmdkit_twosample
                              PROPERTIES COMPILE_OPTIONS "-O0;-g1;${MMDKIT_SANITIZERS};-D_GLIBCXX_ASSERTIONS")
endif()

if(MMDKIT_WITH_MPI)
  add_subdirectory(ranks)
endif()

# The command as a system without a file in base/platform/ gets it. The linker takes these functions in place of
# the library's.
if(TARGET mmdkit_cli)
  add_executable(mmdkit_portable ${PROJECT_SOURCE_DIR}/src/base/platform/portable.cpp $<TARGET_OBJECTS:mmdkit_cli>)
  mmdkit_compile_options(mmdkit_portable)
  target_link_libraries(mmdkit_portable PRIVATE $<TARGET_PROPERTY:mmdkit_cli,LINK_LIBRARIES>)
endif()

# This links only if every layer is position-independent, as a binding needs.
add_library(shared_object MODULE ${PROJECT_SOURCE_DIR}/examples/any_command.cpp)
mmdkit_compile_options(shared_object)
target_link_libraries(shared_object PRIVATE mmdkit::mmdkit)

# These tests are a program of their own, since they start MPI and replace the allocators.
if(MMDKIT_WITH_MPI)
  mmdkit_test_program(failing_rank_tests api/failing_rank_mpi.cpp)
  target_link_libraries(failing_rank_tests PRIVATE mmdkit_api GTest::gtest MPI::MPI_CXX)
  target_link_options(failing_rank_tests PRIVATE LINKER:--wrap=aligned_alloc)
  # Let mpirun start anywhere, with more ranks than cores, and without probing for network hardware.
  set(mpi_environment
      OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
      OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1
      OMPI_MCA_btl=self,vader)
  foreach(ranks 2 3)
    add_test(NAME failing_rank_of_${ranks} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                                   $<TARGET_FILE:failing_rank_tests> --gtest_brief=1)
    # Ranks that wait for each other thousands of times crawl beside other work.
    set_tests_properties(failing_rank_of_${ranks} PROPERTIES TIMEOUT 300 RUN_SERIAL ON ENVIRONMENT "${mpi_environment}")
  endforeach()
endif()
