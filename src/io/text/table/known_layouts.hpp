#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/sources/read_options.hpp"
#include "io/text/table/sample_rows.hpp"

namespace mmdkit {

/// The table that some tool writes. Each member lists alternatives between commas. Columns are named
/// regardless of letter case and punctuation, and a closing * stands for any further text.
struct KnownLayout {
  /// The words that follow "recognised as" in a note.
  std::string_view name;

  /// A table is known by its first column, together with one of `beside` and a line near the top that starts
  /// like `line`, where those are given.
  std::string_view first;
  std::string_view beside;
  std::string_view line;

  bool samples_in_columns = true;
  /// The column that names the rows, if that is not the first.
  std::string_view key;
  /// Columns that hold no values.
  std::string_view annotations;
  /// Families of columns, of which the first that the table has holds the values.
  std::string_view values;
  /// How the names of counters start, which stand among the features but are none. These mark the layout
  /// by themselves, since merging a tool's files replaces the header.
  std::string_view counters;
  /// The columns of values in the file that the tool writes for each sample, which has no header.
  Index own_columns = 0;
  /// The column by whose values the tool lists all samples again.
  std::string_view repeats_by;

  [[nodiscard]] std::string note() const { return "recognised as " + std::string(name); }
  /// The position of the column that names the rows, or -1.
  [[nodiscard]] Index key_column(std::span<const std::string> header) const;
  /// Which columns hold no values. The sheets have the last word, and may call "LFQ intensity a1" or
  /// "bam/a1.bam" just "a1", in which case the header is changed to that.
  [[nodiscard]] std::vector<bool> other_columns(std::vector<std::string>& header,
                                                const ReadOptions& options) const;
};

/// The layout that has this header, or null. `rows` are the file's first.
const KnownLayout* layout_with_header(const SampleRow& header, SampleRows rows);
/// The layout that has a counter of this name, or null.
const KnownLayout* layout_with_counter(std::string_view name);

}  // namespace mmdkit
