# What the Python and R packages share. It owns the processes in which HDF5 files are read, so it is no part of src/.
add_library(mmdkit_bindings STATIC call.cpp catalogue.cpp job.cpp packed_report.cpp spelling.cpp worker.cpp
                                   ../apps/budgeted_new.cpp ../apps/crash_guard.cpp)
mmdkit_compile_options(mmdkit_bindings)
mmdkit_join_folders(mmdkit_bindings)
set_source_files_properties(../apps/budgeted_new.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(mmdkit_bindings PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(mmdkit_bindings PUBLIC . PRIVATE ../apps)
target_link_libraries(mmdkit_bindings PUBLIC mmdkit_api PRIVATE ${MMDKIT_TIMERS})

# A module that a language loads. It exports none of the library, which could meet other packages' symbols.
function(mmdkit_module target)
  mmdkit_compile_options(${target})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_libraries(${target} PRIVATE mmdkit_bindings)
  if(LINUX)
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
    # A process holds one libstdc++ and one libgomp. With a RUNPATH the loader would pass over the interpreter's own
    # folder of libraries and take the system's, which are too old for the packages of a conda environment.
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  endif()
endfunction()
