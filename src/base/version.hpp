#pragma once

#include <string_view>

namespace mmdkit {

std::string_view version();

}  // namespace mmdkit
