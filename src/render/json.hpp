#pragma once

#include <string>

#include "mmdkit/value.hpp"

namespace mmdkit {

/// Indented JSON whose numbers read back as the same bits.
std::string to_json(const Value& value);

/// Null if the text is not JSON.
Value from_json(const std::string& text);

}  // namespace mmdkit
