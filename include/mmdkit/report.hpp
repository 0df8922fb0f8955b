#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mmdkit/error.hpp"
#include "mmdkit/value.hpp"

namespace mmdkit {

/// A table is written as NAME.tsv.
struct Table {
  std::string name;
  std::vector<std::string> header;
  /// There is one column for each name in the header, once there is a row.
  std::vector<Value::List> columns;

  [[nodiscard]] std::int64_t rows() const { return columns.empty() ? 0 : std::ssize(columns.front()); }
  void add_row(Value::List cells);
  /// One record for each row, keyed by the header, as results list them.
  [[nodiscard]] Value records() const;
};

/// An array is written as the data set /NAME of result.h5, row-major.
struct NamedArray {
  std::string name;
  std::vector<std::int64_t> shape;
  std::vector<double> values;
};

/// One figure of the page, written as NAME.svg and NAME.tsv under the name of its table.
struct ReportFigure {
  std::string svg;
  Table coordinates;
};

/// What a command found, in all the forms in which it can be shown.
struct Report {
  /// The summary is for people: the finding, its key numbers and the heads of the tables.
  std::string summary;
  /// The keys of result.json.
  Record fields;
  std::vector<Table> tables;
  std::vector<NamedArray> arrays;
  /// The command line's exit code: finished, not_converged or difference_found.
  Status status = Status::finished;
  /// report.html and its figures, on rank 0, if the page was wanted and the command has one.
  std::string html;
  std::vector<ReportFigure> figures;

  const Value& operator[](std::string_view key) const { return fields[key]; }
  /// The fields as --json prints them.
  [[nodiscard]] std::string json() const;
};

}  // namespace mmdkit
