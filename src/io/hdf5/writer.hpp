#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/matrix.hpp"

namespace mmdkit::hdf5 {

/// Writes a new HDF5 file, whose bytes depend on nothing but what is written. Groups are made as paths need
/// them, and keep the order of their members. A failure throws a resource error.
class Writer {
 public:
  /// `name` is the file as messages call it.
  Writer(const std::string& path, std::string name);
  ~Writer();

  void attribute(const std::string& path, const std::string& key, const std::string& text);
  void attribute(const std::string& path, const std::string& key, Index number);
  /// A vector of UTF-8 strings, asked for a few thousand at a time.
  void texts(const std::string& path, Index count, const std::function<std::string(Index)>& item);

  /// A contiguous float64 array. Without `values` it is left for write_rows to fill.
  void numbers(const std::string& path, const std::vector<Index>& shape, std::span<const double> values = {});
  void write_rows(const std::string& path, Index first_row, const Matrix& values);
  /// A virtual data set that shows some rows of a matrix, and takes no space.
  void view(const std::string& path, const std::string& matrix_path, Range rows);

  /// The file is whole only once this has returned.
  void close();

 private:
  struct File;
  std::unique_ptr<File> file_;
};

}  // namespace mmdkit::hdf5
