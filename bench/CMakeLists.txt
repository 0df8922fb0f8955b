find_package(benchmark REQUIRED)

# Google Benchmark programs, one for each source. Build them with the target `benchmarks`.
add_custom_target(benchmarks)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name}_bench EXCLUDE_FROM_ALL ${source})
  mmdkit_compile_options(${name}_bench)
  target_link_libraries(${name}_bench PRIVATE mmdkit_twosample benchmark::benchmark_main)
  add_dependencies(benchmarks ${name}_bench)
endforeach()
