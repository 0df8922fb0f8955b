#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/index.hpp"
#include "mmdkit/report.hpp"

namespace mmdkit {

/// A list that is made item by item, as it is written.
struct LongList {
  Index size = 0;
  std::function<Value(Index)> item;

  [[nodiscard]] Value::List completed() const;
};

/// The one output that leaves out a column, a key number or a sentence.
enum class NotIn { none, summary, page, tsv, json };

/// How people are shown a column. The summary and the page put the columns in the order of their kinds, so
/// that every table reads alike: what, how many, how large, how sure. A cell that holds text stays as it is.
enum class Kind {
  hidden,    ///< The column is only in the TSV file and the result.
  name,      ///< Text, set to the left.
  count,     ///< "12,600"
  amount,    ///< A number that describes the row, such as a bandwidth.
  share,     ///< The share of the variation, as a percentage.
  fraction,  ///< Any other percentage.
  number,    ///< Three significant digits.
  decimal,   ///< Three digits after the point.
  p_value,
  mark,    ///< The column has no heading, and shows its label in the rows where it is true.
  remark,  ///< A clause about the row, which the summary puts on a line of its own.
};

struct TableColumn {
  /// The column's name in the TSV file and the result. It is empty if the column is only for people.
  std::string key;
  std::function<Value(Index)> value;
  Kind kind = Kind::hidden;
  std::string label;
  NotIn not_in = NotIn::none;

  [[nodiscard]] std::string heading() const { return kind < Kind::mark ? label : ""; }
  [[nodiscard]] bool is_text() const { return kind == Kind::name || kind >= Kind::mark; }
  [[nodiscard]] std::string text(Index row) const;
};

/// A table whose cells are computed when they are written, so a long one is never held. Its columns may refer
/// to the command's result.
class DataTable {
 public:
  /// `name` is the key in the result, and with ".tsv" the name of the file.
  DataTable(std::string name, Index rows) : name_(std::move(name)), rows_(rows), stored_rows_(rows) {}

  /// Adds a column that people are shown under a label. `value` takes the number of a row.
  TableColumn& add(std::string key, std::string label, Kind kind, std::function<Value(Index)> value) {
    return columns_.emplace_back(TableColumn{std::move(key), std::move(value), kind, std::move(label)});
  }
  /// Adds a column that is only in the TSV file and the result.
  TableColumn& add(std::string key, std::function<Value(Index)> value) {
    return add(std::move(key), "", Kind::hidden, std::move(value));
  }

  /// The table with only these rows, in this order.
  [[nodiscard]] DataTable select(std::vector<Index> rows) const;
  /// The columns that the summary or the page shows, from left to right.
  [[nodiscard]] std::vector<const TableColumn*> shown_in(NotIn output) const;
  /// The table with only the columns that the TSV file or the result holds.
  [[nodiscard]] DataTable stored_in(NotIn output) const;
  /// One record for each row, under the keys of the columns.
  [[nodiscard]] LongList records() const;
  [[nodiscard]] Table completed() const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<TableColumn>& columns() const { return columns_; }
  [[nodiscard]] Index rows() const { return rows_; }
  /// The number of rows before any selection.
  [[nodiscard]] Index stored_rows() const { return stored_rows_; }

 private:
  std::string name_;
  Index rows_;
  Index stored_rows_;
  std::vector<TableColumn> columns_;
};

/// A table with one row for each item of a list.
template <typename Row>
class TableOf : public DataTable {
 public:
  /// The items must outlive the table.
  TableOf(std::string name, std::span<const Row> items)
      : DataTable(std::move(name), std::ssize(items)), items_(items) {}
  /// The table keeps the items.
  TableOf(std::string name, std::vector<Row>&& items)
      : DataTable(std::move(name), std::ssize(items)),
        kept_(std::make_shared<const std::vector<Row>>(std::move(items))),
        items_(*kept_) {}

  /// `get` is a member of Row, or a function of one.
  template <typename Get>
  TableColumn& add(std::string key, std::string label, Kind kind, Get get) {
    return DataTable::add(
        std::move(key), std::move(label), kind,
        [get, items = items_, kept = kept_](Index i) -> Value { return std::invoke(get, items[i]); });
  }
  template <typename Get>
  TableColumn& add(std::string key, Get get) {
    return add(std::move(key), "", Kind::hidden, get);
  }

 private:
  std::shared_ptr<const std::vector<Row>> kept_;
  std::span<const Row> items_;
};

/// The result refers to the table, which must outlive it.
DataTable as_data_table(const Table& table);

/// A matrix as a table: a column `corner` of the rows' names, and then the entries, which `entry` gives by
/// their row-major position.
DataTable matrix_table(std::string name, std::string corner, std::vector<std::string> row_names,
                       const std::vector<std::string>& column_names, std::function<double(Index)> entry);

}  // namespace mmdkit
