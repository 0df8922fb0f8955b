#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "data/sources/long_texts.hpp"
#include "data/sources/row_source.hpp"

namespace mmdkit {

/// One piece of text for each sample. An empty string is a missing value.
struct TextColumn {
  std::string name;
  std::vector<std::string> values;
  /// True if the format marks missing values apart from the levels, so that "NA" is a level.
  bool is_categorical = false;
  /// Spellings of a missing cell that its file marks as levels.
  std::vector<std::string> kept_levels;
  /// True if the format or the caller calls it a category, even if its levels are numbers.
  bool is_factor = false;
  /// Empty, but for a long column under ReadOptions::codes_metadata. Then `values` has each text only once.
  PackedIndices codes;

  [[nodiscard]] const std::string& cell(Index row) const { return values[codes.empty() ? row : codes[row]]; }

  /// Of a column without codes.
  auto fields() { return std::tie(name, values, is_categorical, kept_levels, is_factor); }
};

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
  std::vector<TextColumn> metadata;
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
  /// For messages about text. The rows are those of the file, before any turning round.
  std::vector<LineRun> lines;
  /// Null, but for many ids under ReadOptions::spreads_ids. Then it stands for `samples`.
  std::shared_ptr<SpreadNames> spread_samples;

  [[nodiscard]] bool names_samples() const { return spread_samples || !samples.empty(); }
  /// An unnamed sample is called by its position.
  [[nodiscard]] std::string sample_name(Index row) const {
    if (spread_samples) return std::string((*spread_samples)[row]);
    return samples.empty() ? std::to_string(row) : samples[row];
  }

  /// All but the values, of a data set whose ids are not spread.
  auto fields() {
    return std::tie(name, format, samples, features, metadata, samples_in_columns, is_table,
                    orientation_assumed, id_column, passed_over, notes, lines);
  }
};

}  // namespace mmdkit
