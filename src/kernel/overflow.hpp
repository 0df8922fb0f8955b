#pragma once

#include <string_view>

#include "base/error.hpp"

namespace mmdkit {

/// For a sum of kernel values that is not finite.
[[nodiscard]] inline Error kernel_overflow_error(std::string_view kernel_name) {
  return input_error("the values of the {} kernel overflow; scale the data down, as with --transform zscore",
                     kernel_name);
}

}  // namespace mmdkit
