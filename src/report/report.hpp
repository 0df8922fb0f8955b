#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/value.hpp"
#include "mmdkit/error.hpp"
#include "report/html/page.hpp"

namespace mmdkit {

/// Written as NAME.tsv.
struct Table {
  std::string name;
  std::vector<std::string> header;
  std::vector<Value::List> rows;

  /// One record for each row, keyed by the header, as results list them.
  [[nodiscard]] Value records() const;
};

/// Written as the data set /NAME of result.h5, row-major.
struct NamedArray {
  std::string name;
  std::vector<Index> shape;
  std::vector<double> values;
};

/// What a command found, in all the forms in which it can be shown.
struct Report {
  /// For people: short, leading with the size of the finding, then the verdict.
  std::string summary;
  /// The command's own keys of the JSON result.
  Record fields;
  Value inputs = Value::List();
  std::vector<Table> tables;
  std::vector<NamedArray> arrays;
  Status status = Status::finished;
  /// Written as report.html.
  std::optional<html::Page> page;
};

}  // namespace mmdkit
