find_package(Boost CONFIG REQUIRED COMPONENTS program_options GLOBAL)

# Apart from the rest, for the test that aborts a job.
add_library(mmdkit_world STATIC signals.cpp world.cpp)
mmdkit_compile_options(mmdkit_world)
target_compile_definitions(mmdkit_world PRIVATE MMDKIT_WITH_MPI=$<BOOL:${MMDKIT_WITH_MPI}>)
target_include_directories(mmdkit_world PUBLIC .)
target_link_libraries(mmdkit_world PUBLIC mmdkit_parallel $<$<BOOL:${MMDKIT_WITH_MPI}>:MPI::MPI_CXX>)

add_executable(mmdkit_cli budgeted_new.cpp crash_guard.cpp help.cpp main.cpp manual.cpp parse.cpp)
mmdkit_compile_options(mmdkit_cli)
mmdkit_join_folders(mmdkit_cli)
set_source_files_properties(budgeted_new.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(mmdkit_cli PROPERTIES OUTPUT_NAME mmdkit)
target_link_libraries(mmdkit_cli PRIVATE mmdkit_commands mmdkit_world Boost::program_options ${MMDKIT_TIMERS})
