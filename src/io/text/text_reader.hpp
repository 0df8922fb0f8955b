#pragma once

#include "io/reader.hpp"

namespace mmdkit {

/// The reader of all text formats. The root parses the file, and keeps the values in memory.
Dataset read_text(const Context& context, const InputSpec& input, const ReadOptions& options);

}  // namespace mmdkit
