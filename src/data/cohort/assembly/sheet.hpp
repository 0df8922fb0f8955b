#pragma once

#include <tuple>

#include "base/log.hpp"
#include "data/sources/dataset.hpp"

namespace mmdkit {

/// Metadata that came in a file of its own.
struct Sheet {
  std::string name;
  /// There is at least one column, and all have one size. Which of them holds the ids is found when the sheet
  /// is joined.
  std::vector<CellColumn> columns;
  /// True if it has no ids, and its rows are in the order of the samples.
  bool by_position = false;
  /// True if the first column is known to hold the ids.
  bool ids_come_first = false;
  /// True if it joins by position where the inputs have no ids either, as a caller's arrays do.
  bool may_lack_ids = false;

  [[nodiscard]] Index rows() const { return columns.front().size(); }

  auto fields() { return std::tie(name, columns, by_position, ids_come_first, may_lack_ids); }
};

/// Marks the samples of each input that some sheet has a row for.
using ListedSamples = std::vector<std::vector<bool>>;

/// Adds the sheets' columns to the metadata of the inputs. Columns of one name that join by position are laid
/// end to end along the inputs. A sample that a sheet lacks gets missing values and a warning; ids that
/// nearly match, or a sheet that matches nothing, are an error.
ListedSamples join_sheets(Log& log, std::span<Dataset> inputs, std::span<const Sheet> sheets);

class Pool;

/// Where the sheets name columns of a text table as its samples, its other columns are none.
void drop_unlisted_columns(Log& log, Pool& pool, const ListedSamples& listed);

}  // namespace mmdkit
