#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "data/columns/cell_column.hpp"
#include "data/sources/cell_format.hpp"
#include "data/sources/distributed_names.hpp"
#include "data/sources/row_source.hpp"

namespace mmdkit {

/// From `row` on, the rows of a text file's matrix stand on consecutive lines from `line` on.
struct LineRun {
  Index row = 0;
  Index line = 0;

  auto fields() { return std::tie(row, line); }
};

/// One input as a reader returns it: samples in rows, nothing selected or transformed yet.
struct Dataset {
  /// The input as messages name it: "cohort.csv" or "cohort.h5:/x".
  std::string name;
  /// "csv", "hdf5", "h5ad", ...
  std::string format;
  /// Missing cells are NaN. Infinite ones are passed on, for the caller to refuse.
  SourcePointer values;
  /// Empty where the file does not name them.
  std::vector<std::string> samples;
  std::vector<std::string> features;
  /// The format's annotations of the samples, and a table's text columns.
  std::vector<CellColumn> metadata;
  /// How a text table spells the numbers and the missing cells among its metadata.
  CellFormat cell_format;
  /// True if the file shows samples as columns, so that the reader turned it round.
  bool samples_in_columns = false;
  /// True for a plain table, whose metadata are columns that could have been meant as features.
  bool is_table = false;
  /// True for a table whose rows are the samples only because nothing in it or beside it says otherwise.
  bool orientation_assumed = false;
  /// The value of --id, if the reader took names from that column.
  std::string id_column;
  /// The columns of a table that are neither values nor metadata, such as those that describe its features.
  std::vector<std::string> passed_over;
  /// What the reader found out or passed over, for people: "separated by tabs".
  std::vector<std::string> notes;
  /// The lines of a text file, for messages. The rows are those of the file, before any turning round.
  std::vector<LineRun> lines;
  /// Under ReadOptions::distributes_ids, many ids are kept here in place of `samples`.
  std::shared_ptr<DistributedNames> distributed_samples;

  [[nodiscard]] bool names_samples() const { return distributed_samples || !samples.empty(); }
  /// An unnamed sample is called by its position.
  [[nodiscard]] std::string sample_name(Index row) const {
    if (distributed_samples) return std::string((*distributed_samples)[row]);
    return samples.empty() ? std::to_string(row) : samples[row];
  }

  /// What the root sends of a text file: all but the values.
  auto fields() {
    return std::tie(name, format, samples, features, metadata, cell_format, samples_in_columns, is_table,
                    orientation_assumed, id_column, passed_over, notes, lines);
  }
};

}  // namespace mmdkit
