#pragma once

#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/log.hpp"
#include "data/sources/cell_format.hpp"
#include "data/sources/read_options.hpp"

namespace mmdkit {

struct Field;

/// The cells of one column as UTF-8, trimmed and unquoted, at four bytes each beyond their text.
class CellColumn {
 public:
  explicit CellColumn(std::string header = {}) : name(std::move(header)) {}

  /// The header, which may be empty or repeated. In a table without one it is the position.
  std::string name;

  [[nodiscard]] Index size() const { return std::ssize(ends_); }
  std::string_view operator[](Index row) const {
    const std::uint32_t begin = row == 0 ? 0 : ends_[row - 1];
    return {text_.data() + begin, ends_[row] - begin};
  }
  [[nodiscard]] std::vector<std::string> strings() const;
  /// Throws once the column holds 4 GB.
  void push_back(std::string_view cell);
  /// The same for the text of many cells, faster.
  void append(std::span<const Field> cells);

  auto fields() { return std::tie(name, text_, ends_); }

 private:
  void check_size() const;

  std::string text_;
  std::vector<std::uint32_t> ends_;
};

/// A delimited table as it stands in its file: nothing typed, turned round or taken as ids.
struct CellTable {
  /// At least one, all of one size. Columns with neither a name nor cells are left out.
  std::vector<CellColumn> columns;
  bool has_header = false;
  /// Tells its missing cells and reads its numbers.
  CellFormat format;
  /// As in Dataset::notes.
  std::vector<std::string> notes;

  [[nodiscard]] Index rows() const { return columns.front().size(); }

  auto fields() { return std::tie(columns, has_header, format, notes); }
};

class LineReader;

/// Not collective. Returns nothing for a GEO, GCT or Matrix Market file, which read_dataset reads.
std::optional<CellTable> read_cell_table(const std::string& file, const ReadOptions& options, Log& log,
                                         int threads = 1);
/// The same from a reader that stands at the start of a delimited table.
CellTable read_cell_table(LineReader& reader, const ReadOptions& options, Log& log, int threads = 1);

}  // namespace mmdkit
