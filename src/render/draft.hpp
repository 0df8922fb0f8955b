#pragma once

#include "render/data_table.hpp"

namespace mmdkit {

/// A report whose parts that grow with the data are not made yet. They may refer to the command's members.
struct Draft : Report {
  Draft() = default;
  Draft(Report report) : Report(std::move(report)) {}

  /// Makes a list the value of one of the fields' keys. A new key goes last.
  void set_list(std::string key, LongList list);
  /// Makes all the long lists and tables, as a caller of the library gets them.
  void complete();

  /// The long tables follow `tables`, and are written with all their columns.
  std::vector<DataTable> long_tables;
  std::vector<std::pair<std::string, LongList>> long_lists;
  /// If this path is set, the result.json there stands for the fields.
  std::string stored_fields;
};

}  // namespace mmdkit
