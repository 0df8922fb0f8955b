#pragma once

#include <optional>

#include "data/columns/cell_column.hpp"
#include "mmdkit/data.hpp"

// The one rule by which a caller's data are joined: by id if both sides have ids, and otherwise by position.
// Ids that fail to match are an error, and never a reason to go by position.

namespace mmdkit {

Index row_count(const Data& data);

/// The Data::samples_name of labels that stand in no order, and so never go by position.
inline constexpr std::string_view unordered_ids = "dict keys";

/// Whether a table has no names for its rows but numbers, which may be left over from another table.
bool has_bare_rows(std::span<const std::string> samples, const std::string& samples_name);

/// Whether a column can name its table's rows: it is named like an id, and has a text or a whole number of
/// its own for each. A leading column of text needs no such name.
bool can_name_rows(const CellColumn& column, bool is_leading = false);

/// Whether two columns of one name are the key of their tables. Measurements that never repeat have few
/// values in common.
bool are_shared_keys(std::span<const std::string> one, std::span<const std::string> two);

/// Texts that may identify the rows of a table.
struct IdList {
  enum class Kind {
    names,      ///< The names of the rows.
    column,     ///< The cells of a column.
    numbering,  ///< The positions, where Data::is_numbered says that subsets keep them.
  };

  Kind kind = Kind::names;
  std::string name;
  std::vector<std::string> ids;
  /// True for whole numbers that no name declares to be ids. They may be row numbers of another table.
  bool is_bare = false;
  /// False for texts that repeat, and for a column of mere numbers. Those count as ids only if they prove to
  /// be those of the other side.
  bool is_id_like = true;
};

/// All that may identify the rows of one table, the likeliest first.
struct TableIds {
  /// `samples` and their name are the ids that the table is known by, and may be empty.
  TableIds(std::string table_name, std::span<const std::string> samples, const std::string& samples_name);

  /// Adds the columns that look like ids, or are named as one of the `other` table's lists of ids is.
  /// Without another table, it adds all that hold text or whole numbers.
  void add_columns(std::span<const CellColumn> columns, const TableIds* other = nullptr);
  /// Adds what a caller's table has beside the ids that it is known by.
  void add_data(const Data& data, const TableIds* other = nullptr);

  std::string name;
  std::vector<IdList> lists;
};

/// The lists by which two tables are joined. They point into those tables' TableIds.
struct IdPair {
  const IdList* own = nullptr;
  const IdList* other = nullptr;
};

/// The two lists that agree best, if any do.
std::optional<IdPair> matching_ids(const TableIds& own, const TableIds& other);

/// For each of the inputs, the lists that join it to `other`, unless `other` has none of its rows. The result
/// is empty if the rows of the inputs, end to end, pair with those of `other` by position.
std::vector<std::optional<IdPair>> choose_ids(std::span<const TableIds> inputs, const TableIds& other);

/// Throws if two tables that go with the input by position have the same ids in other rows.
void require_same_order(const std::string& input, TableIds one, TableIds two);

}  // namespace mmdkit
