#pragma once

#include <string>
#include <vector>

#include "data/row_source.hpp"

namespace mmdkit {

/// One piece of text for each sample. An empty string is a missing value.
struct TextColumn {
  std::string name;
  std::vector<std::string> values;

  template <typename Archive>
  void fields(Archive& archive) {
    archive(name, values);
  }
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

  /// All but the values.
  template <typename Archive>
  void fields(Archive& archive) {
    archive(name, format, samples, features, metadata, samples_in_columns, is_table);
  }
};

}  // namespace mmdkit
