#pragma once

#include <functional>

#include "base/index.hpp"
#include "mmdkit/report.hpp"

namespace mmdkit {

/// A list that is made item by item, as it is written.
struct LongList {
  Index size = 0;
  std::function<Value(Index)> item;
};

/// A table that is made row by row, as it is written.
struct LongTable {
  std::string name;
  std::vector<std::string> header;
  Index rows = 0;
  std::function<Value::List(Index)> row;

  /// One record for each row, keyed by the header.
  [[nodiscard]] LongList records() const;
};

/// The rows of a table, which must outlive them.
LongTable rows_of(const Table& table);

/// A report whose parts that grow with the data are not made yet. They may refer to the command's members.
struct Draft : Report {
  Draft() = default;
  Draft(Report report) : Report(std::move(report)) {}

  /// Makes a list the value of one of the fields' keys. A new key goes last.
  void set_list(std::string key, LongList list);
  /// Makes all the long lists and tables, as a caller of the library gets them.
  void complete();

  /// The long tables follow `tables`.
  std::vector<LongTable> long_tables;
  std::vector<std::pair<std::string, LongList>> long_lists;
  /// If this path is set, the result.json there stands for the fields.
  std::string stored_fields;
};

/// The bytes that `complete` takes for a cell of a long table: in the table, and with its key in a record.
inline constexpr Index completed_cell_bytes = 2 * sizeof(Value) + sizeof(std::string);

}  // namespace mmdkit
