include(${CMAKE_CURRENT_LIST_DIR}/mmdkitDependencies.cmake)

# What only the build needs.
find_package(Boost CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)

# Before version 2.34, glibc keeps the timers of apps/crash_guard.cpp in a library of their own.
if(LINUX)
  set(MMDKIT_TIMERS rt)
endif()

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND PROJECT_IS_TOP_LEVEL)
  # Paths relative to the checkout let every clone share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE_PROGRAM})
endif()
