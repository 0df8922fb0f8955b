#pragma once

#include <array>
#include <string>
#include <tuple>
#include <vector>

#include "base/names.hpp"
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

/// What a file declares its values to be.
enum class Content {
  unknown,
  profiles,    ///< Genes or an embedding.
  counts,      ///< Raw counts.
  logarithms,  ///< Profiles whose logarithm was taken.
  prepared,    ///< Values that `convert` has transformed otherwise.
};
inline constexpr Names<Content, 5> content_names{{"unknown", "profiles", "counts", "logarithms", "prepared"}};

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
  /// Under ReadOptions::wants_symbols, each feature's name with its gene's symbol, if the file has those.
  std::vector<std::array<std::string, 2>> symbols;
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
  /// The header over the names of the samples, if they were a column.
  std::string names_column;
  /// The columns of a table that only describe its samples, and those of them that get no role, as `convert`
  /// was told.
  std::vector<std::string> annotations;
  std::vector<std::string> ignored;
  Content content = Content::unknown;
  /// The types of feature that were left out of a 10x matrix unasked.
  std::vector<std::string> other_feature_types;
  /// The columns of a table that are neither values nor metadata, such as those that describe its features.
  std::vector<std::string> passed_over;
  /// What the reader found out or passed over, for people: "separated by tabs".
  std::vector<std::string> notes;
  /// The lines of a text file, for messages. The rows are those of the file, before any turning round.
  std::vector<LineRun> lines;
  /// Under ReadOptions::distributes_ids, many ids are kept here in place of `samples`.
  std::shared_ptr<DistributedNames> distributed_samples;
  /// The caller's data, unless the input is a file.
  const Data* in_memory = nullptr;
  /// So many of the last rows of those data sum up the others.
  Index summary_rows = 0;

  [[nodiscard]] bool names_samples() const { return distributed_samples || !samples.empty(); }
  /// An unnamed sample is called by its position.
  [[nodiscard]] std::string sample_name(Index row) const {
    if (distributed_samples) return std::string((*distributed_samples)[row]);
    return samples.empty() ? std::to_string(row) : samples[row];
  }

  /// What the root sends of a text file: all but the values.
  auto fields() {
    return std::tie(name, format, samples, features, symbols, metadata, cell_format, samples_in_columns,
                    is_table, orientation_assumed, id_column, names_column, content, other_feature_types,
                    passed_over, notes, lines);
  }
};

/// The declared content. Many features in the rows of a file are profiles too, since that is how genes are
/// stored.
inline Content content_of(const Dataset& input) {
  const bool is_turned = input.samples_in_columns && input.values->columns() >= 20;
  return input.content == Content::unknown && is_turned ? Content::profiles : input.content;
}

}  // namespace mmdkit
