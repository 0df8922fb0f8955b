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
  std::vector<std::string> kept_levels;
  bool is_factor = is_categorical;
  /// If the format can also read some of the items: their number, and the way.
  Index size = 0;
  TextReader read_part;
};

struct Axis {
  /// Empty if the file has none.
  std::vector<std::string> names;
  std::vector<Annotation> annotations;
  /// In place of `names`, which can then be spread over the ranks.
  std::optional<Annotation> unread_names;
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
/// names are the bytes that the file has; the data set holds UTF-8. It does not communicate, so the
/// caller must join ids that it has spread over `comm`.
Dataset to_dataset(const std::string& name, Description description, const ReadOptions& options,
                   Index memory_bytes, const Communicator& comm = {});

/// Whether the options name this column as the id or as metadata.
bool is_asked_for(const std::string& column, const ReadOptions& options);

/// Throws for more samples, features or values than io/limits.hpp allows.
void require_within_limits(const std::string& name, Index samples, Index features);

}  // namespace mmdkit
