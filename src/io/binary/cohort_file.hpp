#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "data/sources/dataset.hpp"
#include "io/files/pending_file.hpp"
#include "io/hdf5/writer.hpp"

namespace mmdkit {

/// Writes mmdkit's own layout: /data (samples x features), /samples, /features and /meta/COLUMN.
/// The file appears, whole, on commit; until then any file of its name stays as it was.
class CohortWriter {
 public:
  using Texts = std::function<std::string(Index)>;

  /// Throws if the file exists, unless `replace`, or if its folder cannot be written to.
  CohortWriter(const std::string& path, bool replace, std::function<bool()> cancelled = {});

  /// The shape must be set before all else. Throws at once if the disk cannot hold the values.
  void set_shape(Index samples, Index features);
  void write_rows(Index first_sample, const Matrix& values);
  void write_samples(const Texts& name);
  void write_features(const Texts& name);
  void write_metadata(const std::string& column, const Texts& value,
                      std::span<const std::string> kept_levels = {}, bool is_category = false);
  /// Keeps what a data set says of its own values and columns, from `is_table` to `content`.
  void write_traits(const Dataset& dataset);
  /// Shows some samples as /NAME, which is then an input with their names and metadata.
  void add_view(const std::string& name, Range samples);
  void commit();

  /// Where the file will lie, for scratch files of its size.
  [[nodiscard]] std::string folder() const { return file_.folder(); }
  /// Throws if the run was cancelled, so that no partial file is left. Writing rows calls it.
  void stop_if_cancelled() const;

 private:
  std::function<bool()> cancelled_;
  PendingFile file_;
  hdf5::Writer writer_;
  Index samples_ = 0;
  Index features_ = 0;
  std::set<std::string> metadata_leaves_;
};

}  // namespace mmdkit
