find_program(RSCRIPT Rscript REQUIRED)
execute_process(
  COMMAND ${RSCRIPT} -e "cat(R.home('include'), system.file('include', package = 'cpp11', mustWork = TRUE), sep = ';')"
  OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)

# R's own symbols are found when R loads it.
add_library(mmdkit_r MODULE module.cpp)
mmdkit_module(mmdkit_r)
target_include_directories(mmdkit_r SYSTEM PRIVATE ${headers})
set_target_properties(mmdkit_r PROPERTIES OUTPUT_NAME mmdkit PREFIX "")
