find_package(GTest REQUIRED)

# One GoogleTest program for each layer that has a folder here.
file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS * analyses/*)
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME layer)
  if(NOT TARGET mmdkit_${layer} OR layer STREQUAL "cli")
    continue()
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${layer}_tests ${sources})
  mmdkit_compile_options(${layer}_tests)
  # Optimising GoogleTest's macros takes far longer than running them.
  target_compile_options(${layer}_tests PRIVATE -O0)
  target_include_directories(${layer}_tests PRIVATE .)
  target_link_libraries(${layer}_tests PRIVATE mmdkit_${layer} GTest::gmock_main)
  add_test(NAME ${layer} COMMAND ${layer}_tests)
  set_tests_properties(${layer} PROPERTIES TIMEOUT 600)
endforeach()

if(MMDKIT_WITH_MPI)
  add_subdirectory(ranks)
endif()

# This links only if every layer is position-independent, as a binding needs.
add_library(shared_object MODULE ${PROJECT_SOURCE_DIR}/examples/any_command.cpp)
mmdkit_compile_options(shared_object)
target_link_libraries(shared_object PRIVATE mmdkit::mmdkit)
