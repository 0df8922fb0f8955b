#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "data/sources/dataset.hpp"
#include "data/sources/read_options.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// What a file's first bytes say that it is, unless the input is no file. Text may be gzipped.
enum class Container { text, hdf5, npy, memory, tenx_folder };

/// Where a matrix is kept.
struct InputSpec {
  std::string file;
  /// The data set within an HDF5 file, with its leading slash. Empty asks for the one obvious matrix.
  std::string path;
  Container container = Container::text;

  [[nodiscard]] std::string name() const { return path.empty() ? file : file + ":" + path; }

  auto fields() { return std::tie(file, path, container); }
};

/// Collective. Finds data in memory, standard input, FILE or FILE:/path/to/dataset, in that order. Throws if
/// there is none.
InputSpec locate_input(const Communicator& comm, const std::string& text, const ReadOptions& options);

/// Reads any input. Each format has a reader of this same form, which read_dataset picks by container.
///
/// A reader is collective, and returns the same description on every rank. It puts samples in rows, applies
/// no other option, and leaves missing and infinite cells for its caller to find.
Dataset read_dataset(const Context& context, const InputSpec& input, const ReadOptions& options);

/// The columns of a table that the options keep from being features. A sheet's column stands for its exact
/// name only, since the gene SET is not the column "set".
std::vector<bool> wanted_as_text(std::span<const std::string> names, const ReadOptions& options);

/// The names that are among the sheets' ids. Near matches count, so that joining can go on to show them.
std::vector<bool> named_by_sheets(std::span<const std::string> names, const ReadOptions& options);

/// A matrix as its file shows it, in a format that does not say where the samples are.
struct StoredShape {
  Index rows = 0;
  Index columns = 0;
  /// The names are empty where the file has none.
  std::span<const std::string> row_names;
  std::span<const std::string> column_names;
  /// The header of the column that holds the row names, such as "ID_REF".
  std::string corner;
  /// True in the layout of a tool that writes a row for each feature.
  bool rows_are_features = false;
};

/// Decides by --samples-in, then the sheets, then the layout, the corner or the names of genes; otherwise
/// rows are samples. Throws if the sheets fit both ways round. `name` is the input, for that message.
bool samples_are_columns(const std::string& name, const StoredShape& shape, const ReadOptions& options);

/// Takes consecutive lines of a text file, as numbers. All blocks of a file have one width.
using BlockSink = std::function<void(MatrixView)>;

/// Does what read_dataset does for text that may be larger than memory. Hands the values to `take` as the
/// file has them, a few megabytes at a time, and returns all the rest: `values` is null. Matrix Market, which
/// is not stored line by line, comes as `values` instead. Not collective; `take` runs on the calling thread.
Dataset stream_text(const Context& context, const InputSpec& input, const ReadOptions& options,
                    const BlockSink& take);

}  // namespace mmdkit
