#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/packed_indices.hpp"
#include "mmdkit/data.hpp"

namespace mmdkit {

/// The type that a format or a caller gives a column. In a text file a column is `text`, unless a line of
/// types says otherwise.
enum class CellType : std::uint8_t { text, categories, numbers, dates };

/// One column of an input, as every reader and every caller's data provide it: a cell for each row, in the
/// type that its source gives it. A missing cell is empty text or NaN.
///
/// It stores entries, which are texts at four bytes each beyond their length, or numbers. Row i is entry i,
/// unless the column is coded: then each row has the position of its entry, or -1 if it is missing.
class CellColumn {
 public:
  using Numbers = std::shared_ptr<const std::vector<double>>;

  explicit CellColumn(std::string header = {}, std::span<const std::string> texts = {});
  /// Dates are days since 1970.
  CellColumn(std::string header, Numbers numbers, CellType numeric_type = CellType::numbers)
      : name(std::move(header)), type(numeric_type), numbers_(std::move(numbers)) {}

  /// The `count` rows that `read` gives in parts. Many rows with few distinct cells are coded as they come,
  /// and then take a few bits each.
  static CellColumn from_parts(Index count, const std::function<CellColumn(Range)>& read);

  std::string name;
  CellType type = CellType::text;
  /// True if the format marks missing cells apart from the levels, so that "NA" is a level.
  bool marks_missing = false;
  /// Spellings of a missing cell that the file marks as levels.
  std::vector<std::string> kept_levels;

  [[nodiscard]] bool is_numeric() const { return numbers_ != nullptr; }
  [[nodiscard]] Index size() const { return codes_.empty() ? entries() : std::ssize(codes_); }
  [[nodiscard]] Index entries() const { return numbers_ ? std::ssize(*numbers_) : std::ssize(ends_); }
  [[nodiscard]] Index entry_of(Index row) const { return codes_.empty() ? row : codes_[row]; }

  /// A row's text, in a column that is not numeric.
  std::string_view operator[](Index row) const { return text_of(entry_of(row)); }
  /// A row's value, in a column that is numeric.
  [[nodiscard]] double number(Index row) const;
  /// A row's cell of any type as a file would spell it, with dates in ISO 8601.
  [[nodiscard]] std::string spelling(Index row) const;
  [[nodiscard]] std::vector<std::string> spellings() const;

  /// The listed rows as a coded column. The row -1 gives a missing cell.
  [[nodiscard]] CellColumn take(const PackedIndices& rows) const;
  /// Adds a row to a column of text that is not coded. Throws once the column holds 4 GB.
  void push_back(std::string_view cell) {
    if (text_.size() + cell.size() > text_.capacity() || ends_.size() == ends_.capacity()) grow(cell.size());
    text_.insert(text_.end(), cell.begin(), cell.end());
    ends_.push_back(static_cast<std::uint32_t>(text_.size()));
  }

  /// Only columns of text files pass between ranks, and those have neither numbers nor codes.
  auto fields() { return std::tie(name, type, text_, ends_); }

 private:
  [[nodiscard]] std::string_view text_of(Index entry) const {
    if (entry < 0) return {};
    return {text_.data() + (entry == 0 ? 0 : ends_[entry - 1]), text_.data() + ends_[entry]};
  }
  void grow(std::size_t more_bytes);

  std::vector<char> text_;
  std::vector<std::uint32_t> ends_;
  Numbers numbers_;
  PackedIndices codes_;
};

/// A copy of a caller's numbers, in another type.
template <typename T>
std::vector<T> copy_as(const DataColumn::Borrowed& numbers) {
  std::vector<T> copies(numbers.rows);
  const auto copy = [&](const auto* items) {
    for (Index i = 0; i < numbers.rows; ++i) copies[i] = static_cast<T>(+items[i * numbers.step]);
  };
  std::visit(copy, numbers.values);
  return copies;
}

/// A caller's column in its own type. Its vectors of numbers and dates stay where they are.
CellColumn cells_of(const DataColumn& column);
Index length_of(const DataColumn& column);

/// Some rows of a column, or nothing for all of them.
using SomeRows = std::optional<Range>;

/// Up to so many rows, a column is read whole.
inline constexpr Index few_rows = Index{1} << 16;

/// How many of a long column's rows to read at once. A read may have to inflate all that is stored, so the
/// number of reads is bounded.
inline Index rows_per_read(Index count) { return std::max(few_rows / 4, count / 128); }

}  // namespace mmdkit
