#pragma once

#include <string>

#include "mmdkit/report.hpp"
#include "mmdkit/value.hpp"

namespace mmdkit {

/// Indented JSON whose numbers read back as the same bits.
std::string to_json(const Value& value);

/// Null if the text is not JSON.
Value from_json(const std::string& text);

/// A header line and one line for each row, as pandas, R and spreadsheets read them. Numbers read back as the
/// same bits, and null is NA. Text that a spreadsheet would run as a formula gets an apostrophe in front.
std::string to_tsv(const Table& table);

}  // namespace mmdkit
