# The layers, from the bottom up. scripts/check-layers holds each to the layers that it is ABOVE.
mmdkit_layer(base USES PkgConfig::xxhash ICU::uc)
mmdkit_layer(parallel ABOVE base USES OpenMP::OpenMP_CXX)
mmdkit_layer(kernel ABOVE base parallel USES hwy::hwy hwy::hwy_contrib)
mmdkit_layer(data ABOVE base parallel kernel)
mmdkit_layer(io ABOVE base parallel data USES HDF5::HDF5 ZLIB::ZLIB PkgConfig::lzf ICU::uc)
mmdkit_layer(engine ABOVE base parallel kernel data)
mmdkit_layer(inference ABOVE base parallel data USES $<BUILD_INTERFACE:Boost::headers>)
mmdkit_layer(analyses/classical ABOVE base parallel inference USES Eigen3::Eigen)
mmdkit_layer(analyses/twosample ABOVE base parallel kernel data engine inference classical USES Eigen3::Eigen)
mmdkit_layer(analyses/screen ABOVE base parallel data engine inference twosample)
mmdkit_layer(analyses/explain ABOVE base parallel kernel data engine inference twosample)
mmdkit_layer(analyses/associate ABOVE base parallel kernel data engine inference twosample)
mmdkit_layer(analyses/fit ABOVE base parallel kernel data engine inference USES Eigen3::Eigen)
mmdkit_layer(analyses/match ABOVE base parallel kernel data engine inference twosample)
mmdkit_layer(analyses/drift ABOVE base parallel kernel data engine inference twosample match)
mmdkit_layer(analyses/kmm ABOVE base parallel kernel data engine inference USES Eigen3::Eigen)
mmdkit_layer(render ABOVE base USES $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
mmdkit_layer(commands ABOVE base parallel kernel data io engine inference twosample screen explain associate fit match
                           drift kmm render)
mmdkit_layer(api ABOVE base parallel kernel data io twosample match kmm render commands)

# One file of base/platform/ is compiled: the one that is named after the system, or else portable.cpp.
string(TOLOWER ${CMAKE_SYSTEM_NAME} platform)
if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/base/platform/${platform}.cpp)
  set(platform portable)
endif()
file(GLOB other_platforms base/platform/*.cpp)
list(FILTER other_platforms EXCLUDE REGEX "/${platform}\\.cpp$")
set_source_files_properties(${other_platforms} PROPERTIES HEADER_FILE_ONLY ON)

if(MMDKIT_WITH_MPI)
  target_link_libraries(mmdkit_parallel PRIVATE MPI::MPI_CXX)
endif()

add_library(mmdkit::mmdkit ALIAS mmdkit_api)
set_target_properties(mmdkit_api PROPERTIES EXPORT_NAME mmdkit)
target_compile_features(mmdkit_api PUBLIC cxx_std_20)
target_include_directories(mmdkit_api INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(mmdkit_api INTERFACE Eigen3::Eigen)

target_include_directories(mmdkit_base PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
                                              $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(mmdkit_base PUBLIC fmt::fmt)
target_include_directories(mmdkit_data SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
target_include_directories(mmdkit_io SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
set_source_files_properties(parallel/transport.cpp PROPERTIES COMPILE_DEFINITIONS MMDKIT_WITH_MPI=$<BOOL:${MMDKIT_WITH_MPI}>)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS MMDKIT_VERSION="${PROJECT_VERSION}")
# Every value of the input and every tile's sums pass through these loops, which -O2 alone does not vectorise.
set_source_files_properties(base/exact_sum.cpp data/sources/scan.cpp PROPERTIES COMPILE_OPTIONS -O3)
# So does every labeling of every feature that `explain` tests.
set_source_files_properties(engine/line/pooled_line.cpp analyses/explain/line_draws.cpp PROPERTIES COMPILE_OPTIONS -O3)

# One target for each name of --simd, whatever others a version of Highway knows: the loops need vectors of a fixed
# width, and its later kinds of AVX-512 add nothing that they use. "Attainable" keeps the lesser ones under -march.
target_compile_definitions(
  mmdkit_kernel PRIVATE "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))"
                        HWY_COMPILE_ALL_ATTAINABLE)
