#pragma once

#include <functional>
#include <string>

#include "render/draft.hpp"

namespace mmdkit {

/// Takes a text in pieces of about `text_piece_bytes`.
using TextSink = std::function<void(std::string_view)>;
inline constexpr std::size_t text_piece_bytes = 1 << 18;

/// Indented JSON whose numbers read back as the same bits.
std::string to_json(const Value& value);
/// Writes a draft's fields as such JSON, with a line end.
void write_json(const Draft& draft, const TextSink& sink);

/// The value is null if the text is not JSON.
Value from_json(const std::string& text);

/// Whether an item of the list under a top-level key is wanted.
using ItemFilter = std::function<bool(const std::string& key, const Value& item)>;
/// Reads a JSON file, of which only what the filter passes is ever in memory. Throws if it cannot be
/// opened.
Value read_json(const std::string& path, const ItemFilter& is_wanted = {});

/// A header line and one line for each row, as pandas, R and spreadsheets read them. Numbers read back as the
/// same bits, and null is NA. Text that a spreadsheet would run as a formula gets an apostrophe in front.
void write_tsv(const DataTable& table, const TextSink& sink, char separator = '\t');

}  // namespace mmdkit
