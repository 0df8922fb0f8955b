#pragma once

#include <string>

#include "io/hdf5/library.hpp"

namespace mmdkit::hdf5 {

/// Throws if a data set needs a filter that is not installed, or takes values from other data sets or files
/// that lack them. The library would give zeros for those, and report nothing.
void require_readable_storage(hid_t dataset, const std::string& place);

}  // namespace mmdkit::hdf5
