# Flags for every target of this project. Contraction is off so that the source, not the
# optimiser, decides where a multiply-add is fused: results must not move between builds.
function(mmdkit_compile_options target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                                           -ffp-contract=off $<$<BOOL:${MMDKIT_WARNINGS_AS_ERRORS}>:-Werror>)
  target_compile_definitions(${target} PRIVATE EIGEN_DONT_PARALLELIZE)
  # Sanitizing only some targets leaves the others to ccache. Compiling each folder as one unit is three
  # times as fast, but needs the names in a folder's anonymous namespaces to differ.
  if(target IN_LIST MMDKIT_SANITIZED_TARGETS)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(${target} PRIVATE -O0 -g1 ${sanitizers} -Wno-shadow -Wno-subobject-linkage)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    # A position-independent program can land in AddressSanitizer's own address range.
    target_link_options(${target} PRIVATE ${sanitizers} -no-pie)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endif()
  # A parent project that names no build type would otherwise get an engine many times slower.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
endfunction()

# mmdkit_layer(NAME [BELOW layer] [USES library...])
# The static library mmdkit_NAME, from every source under src/NAME. Libraries that it USES stay private.
function(mmdkit_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "BELOW" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT sources)
    add_library(mmdkit_${name} INTERFACE)
    target_link_libraries(mmdkit_${name} INTERFACE mmdkit_${layer_BELOW})
    return()
  endif()
  add_library(mmdkit_${name} STATIC ${sources})
  mmdkit_compile_options(mmdkit_${name})
  target_link_libraries(mmdkit_${name} PRIVATE ${layer_USES})
  if(layer_BELOW)
    target_link_libraries(mmdkit_${name} PUBLIC mmdkit_${layer_BELOW})
  endif()
endfunction()
