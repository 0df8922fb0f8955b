#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/array/stored_array.hpp"
#include "io/reader.hpp"

namespace mmdkit {

/// A matrix the way round that its format shows it, which may be the transpose of what the file stores.
struct ShownMatrix {
  Index rows = 0;
  Index columns = 0;
  /// Opens it with its rows as the samples, or else its columns.
  std::function<SourcePointer(bool samples_in_columns)> open;
};

/// A column that is not read yet. It has a cell for each row or each column of a matrix, and is read only if
/// those turn out to be the samples.
struct Annotation {
  std::string name;
  std::function<CellColumn(SomeRows)> read;
  /// The number of cells if `read` can give a part of them, and otherwise 0.
  Index size = 0;
  /// A data frame's column of numbers can also be read as a feature.
  std::function<ArrayPointer()> numbers;
};

struct Axis {
  /// The names are empty if the file has none.
  std::vector<std::string> names;
  std::vector<Annotation> annotations;
  /// Names that are given here, in place of `names`, can be distributed over the ranks.
  std::optional<Annotation> unread_names;
};

/// What a binary format, or a caller, says about one matrix. Each fills this in, and to_dataset does the
/// rest.
struct Description {
  std::string format;
  ShownMatrix matrix;
  /// The orientation is automatic where the format does not say.
  SamplesIn samples_in = SamplesIn::automatic;
  Axis rows;
  Axis columns;
  /// The number of labels, kept beside the matrix, that the options name. It can settle the orientation.
  Index labels = 0;
  bool is_table = false;
  /// These are passed on to the data set.
  Content content = Content::unknown;
  std::string names_column;
  std::vector<std::string> annotations;
  std::vector<std::string> ignored;
};

/// Checks the shape against the limits, the names and the memory, and puts the samples in rows. It does not
/// communicate, so the caller must join ids that it has distributed over `comm`.
Dataset to_dataset(const std::string& name, Description description, const ReadOptions& options,
                   Index memory_bytes, const Communicator& comm = {});

/// Whether the options name this column as the id or as metadata.
bool is_asked_for(const std::string& column, const ReadOptions& options);

/// Throws for more samples, features or values than io/limits.hpp allows.
void require_within_limits(const std::string& name, Index samples, Index features);

}  // namespace mmdkit
