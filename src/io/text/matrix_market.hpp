#pragma once

#include <string>
#include <string_view>

#include "io/reader.hpp"
#include "io/text/lines/line_reader.hpp"

namespace mmdkit {

bool starts_matrix_market(std::string_view first_line);

/// Not collective. Reads from the banner on, with the names in the 10x files beside it, if there are any. The
/// values are kept sparse, and only the calling rank can read them. `name` is the input: the file or its
/// folder.
Dataset read_matrix_market(const Context& context, const std::string& name, LineReader& reader,
                           const ReadOptions& options);

}  // namespace mmdkit
