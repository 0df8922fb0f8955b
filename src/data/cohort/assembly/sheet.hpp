#pragma once

#include <tuple>

#include "data/sources/dataset.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Metadata that came in a file of its own.
struct Sheet {
  std::string name;
  /// There is at least one column, and all have one size. Which of them holds the ids is found when the sheet
  /// is joined.
  std::vector<CellColumn> columns;
  /// True if it is a plain list of labels, in the order of the samples.
  bool by_position = false;
  /// The caller's table, unless the sheet is a file. Its `samples`, if it has any, are the first column.
  const Data* in_memory = nullptr;

  [[nodiscard]] Index rows() const { return columns.front().size(); }
  /// The columns without the names that a caller has given the rows.
  [[nodiscard]] std::span<const CellColumn> own_columns() const {
    return std::span(columns).last(in_memory != nullptr ? in_memory->columns.size() : columns.size());
  }

  auto fields() { return std::tie(name, columns, by_position); }
};

/// Marks the samples of each input that some sheet has a row for.
using ListedSamples = std::vector<std::vector<bool>>;

/// Sets the `names_column` of a table without ids to its first column of metadata that can name the rows, if
/// it has one. Results then call the samples so.
void choose_names_column(Dataset& input);

/// Collective. Adds the sheets' columns to the metadata of the inputs. Columns of one name that join by
/// position are laid end to end along the inputs. A sample that a sheet lacks gets missing values and a
/// warning; ids that nearly match, or a sheet that matches nothing, are an error.
ListedSamples join_sheets(const Context& context, std::span<Dataset> inputs, std::span<const Sheet> sheets);

class Pool;

/// Where the sheets name columns of a text table as its samples, its other columns are none.
void drop_unlisted_columns(Log& log, Pool& pool, const ListedSamples& listed);

}  // namespace mmdkit
