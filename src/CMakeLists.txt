# The layers, from the bottom up. scripts/check-layers reads their order here.
mmdkit_layer(base USES PkgConfig::xxhash)
mmdkit_layer(parallel BELOW base USES MPI::MPI_CXX OpenMP::OpenMP_CXX)
mmdkit_layer(kernel BELOW parallel USES hwy::hwy hwy::hwy_contrib)
mmdkit_layer(data BELOW kernel)
mmdkit_layer(engine BELOW data USES Eigen3::Eigen)
mmdkit_layer(io BELOW engine USES HDF5::HDF5 ZLIB::ZLIB PkgConfig::lzf ICU::uc)
mmdkit_layer(kmm BELOW io USES Eigen3::Eigen)
mmdkit_layer(twosample BELOW kmm USES Eigen3::Eigen $<BUILD_INTERFACE:Boost::headers>)
mmdkit_layer(match BELOW twosample)
mmdkit_layer(report BELOW match USES nlohmann_json::nlohmann_json)
mmdkit_layer(api BELOW match)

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
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS MMDKIT_VERSION="${PROJECT_VERSION}")
# Every value of the input and every tile's sums pass through these loops, which -O2 alone does not vectorise.
set_source_files_properties(base/exact_sum.cpp data/scan.cpp PROPERTIES COMPILE_OPTIONS -O3)

# Three instruction sets on x86: AVX-512, AVX2 and a portable one. The loops need vectors of a fixed width.
target_compile_definitions(
  mmdkit_kernel PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
