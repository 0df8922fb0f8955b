#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/index.hpp"
#include "base/names.hpp"
#include "mmdkit/data.hpp"

namespace mmdkit {

class CellColumn;

enum class SamplesIn { automatic, rows, columns };
inline constexpr Names<SamplesIn, 3> samples_in_names{{"auto", "rows", "columns"}};

enum class Separator { automatic, tab, semicolon, comma, bar, space };
inline constexpr Names<Separator, 6> separator_names{{"auto", "tab", "semicolon", "comma", "bar", "space"}};

enum class DecimalMark { automatic, point, comma };
inline constexpr Names<DecimalMark, 3> decimal_mark_names{{"auto", "point", "comma"}};

enum class Header { automatic, yes, no };
inline constexpr Names<Header, 3> header_names{{"auto", "yes", "no"}};

struct ReadOptions {
  /// Inputs, sheets and lists of these names are not files. Every rank holds them whole.
  std::map<std::string, const Data*> in_memory;
  /// The inputs in memory that all ranks read from one distributed store, so that they cannot differ.
  std::set<std::string> distributed;

  /// Nothing is concluded from what columns and rows are called.
  bool as_is = false;
  /// The type of feature to keep in a 10x matrix, or "all". Empty keeps gene expression.
  std::string feature_type;
  SamplesIn samples_in = SamplesIn::automatic;
  /// The column of a table that names its rows. Empty takes a leading column of names.
  std::string id;
  /// Columns of a table that are metadata even if they hold numbers. Those that it lacks are passed over.
  std::vector<std::string> text_columns;
  /// If false, a large file's annotations are read only where an option names them, or they may hold the
  /// design.
  bool all_annotations = true;
  /// If true, every column of a delimited or a caller's table is returned as metadata, in its place and with
  /// its cells as they stand: none becomes a feature or the ids, and the table is not turned round.
  bool keeps_cells = false;
  /// Whether the ids of a large input may be distributed over the ranks.
  bool distributes_ids = false;
  /// Whether to read the symbols that a file gives its features.
  bool wants_symbols = false;
  /// Further spellings of a missing cell.
  std::vector<std::string> missing_words;
  /// Spellings of a missing cell that are levels in a column of metadata.
  std::vector<std::string> kept_levels;

  /// The encoding of text that does not declare one, by any name that ICU knows. Empty means UTF-8.
  std::string encoding;
  Separator separator = Separator::automatic;
  DecimalMark decimal_mark = DecimalMark::automatic;
  Header header = Header::automatic;
  /// Lines above a table that are no part of it.
  Index skip_lines = 0;

  /// What the sample sheets tell about orientation: the columns that may hold their ids, and the number of
  /// labels that join by position.
  std::vector<std::shared_ptr<const CellColumn>> sheet_ids;
  Index positional_labels = 0;
  /// The names of the sheets' columns, which are among `text_columns`.
  std::vector<std::string> sheet_columns;
  /// Another input's feature names, by which a header of numbers is known.
  std::vector<std::string> other_features;
};

}  // namespace mmdkit
