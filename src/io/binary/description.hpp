#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/reader.hpp"

namespace mmdkit {

/// A matrix the way round that its format shows it, which may be the transpose of what the file stores.
struct ShownMatrix {
  Index rows = 0;
  Index columns = 0;
  /// Its rows as samples, or else its columns.
  std::function<SourcePointer(bool samples_in_columns)> open;
};

/// One item for each row or column, read only if those turn out to be the samples.
struct Annotation {
  std::string name;
  std::function<std::vector<std::string>()> read;
  /// As in TextColumn.
  bool is_categorical = false;
};

struct Axis {
  /// Empty if the file has none.
  std::vector<std::string> names;
  std::vector<Annotation> annotations;
};

/// What a binary format, or a caller, says about one matrix. Each fills this in, and to_dataset does the
/// rest.
struct Description {
  std::string format;
  ShownMatrix matrix;
  /// Automatic where the format does not say.
  SamplesIn samples_in = SamplesIn::automatic;
  Axis rows;
  Axis columns;
  /// The number of labels, kept beside the matrix, that the options name. It can settle the orientation.
  Index labels = 0;
  bool is_table = false;
};

/// Checks the shape against the limits, the names and the memory, and puts the samples in rows. Up to here
/// names are the bytes that the file has; the data set holds UTF-8.
Dataset to_dataset(const std::string& name, Description description, const ReadOptions& options,
                   Index memory_bytes);

/// Whether the options name this column as the id or as metadata.
bool is_asked_for(const std::string& column, const ReadOptions& options);

/// Throws for more samples, features or values than io/limits.hpp allows.
void require_within_limits(const std::string& name, Index samples, Index features);

}  // namespace mmdkit
