set(MMDKIT_SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all)

# Flags for every target of this project. Contraction is off so that the source, not the
# optimiser, decides where a multiply-add is fused: results must not move between builds.
function(mmdkit_compile_options target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                                           -ffp-contract=off $<$<BOOL:${MMDKIT_WARNINGS_AS_ERRORS}>:-Werror>)
  target_compile_definitions(${target} PRIVATE EIGEN_DONT_PARALLELIZE)
  # Sanitizing only some targets leaves the others to ccache.
  if(target IN_LIST MMDKIT_SANITIZED_TARGETS)
    target_compile_options(${target} PRIVATE -O0 -g1 ${MMDKIT_SANITIZERS})
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    # A position-independent program can land in AddressSanitizer's own address range.
    target_link_options(${target} PRIVATE ${MMDKIT_SANITIZERS} -no-pie)
  endif()
  # A parent project that names no build type would otherwise get an engine many times slower.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
endfunction()

# Compiles the sources of each folder as one unit, which is three times as fast, since most of the time goes to
# the standard headers. The names in a folder's anonymous namespaces must therefore differ.
function(mmdkit_join_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "in_${group}")
  endforeach()
endfunction()

# mmdkit_layer(FOLDER [ABOVE layer...] [USES library...])
# A static library from every source under src/FOLDER, named mmdkit_ and the folder's last part. It is linked
# to the layers whose headers it includes, and privately to the libraries that it USES.
function(mmdkit_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "ABOVE;USES")
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(mmdkit_${name} STATIC ${sources})
  mmdkit_compile_options(mmdkit_${name})
  # The vector loops include themselves once for each instruction set, and so must stay apart.
  if(NOT name STREQUAL "kernel")
    mmdkit_join_folders(mmdkit_${name})
  endif()
  # A binding links the layers into a shared object. Nothing may replace our functions, so they can be inlined.
  set_target_properties(mmdkit_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(mmdkit_${name} PRIVATE -fno-semantic-interposition)
  list(TRANSFORM layer_ABOVE PREPEND mmdkit_)
  target_link_libraries(mmdkit_${name} PUBLIC ${layer_ABOVE} PRIVATE ${layer_USES})
endfunction()
