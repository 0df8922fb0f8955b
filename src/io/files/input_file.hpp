#pragma once

#include <array>
#include <functional>
#include <memory>

#include "base/descriptor.hpp"
#include "data/sources/dataset.hpp"

namespace mmdkit {

/// A file that is read throughout a run, and so must stay as it was when it was opened.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::shared_ptr<const Descriptor>& descriptor() const { return descriptor_; }
  /// Throws an input error if the file was cut short, rewritten, replaced or removed.
  void require_unchanged() const;
  /// Gives up this copy's descriptor. The path and the check remain.
  void close() { descriptor_.reset(); }

 private:
  std::string path_;
  std::shared_ptr<const Descriptor> descriptor_;
  std::array<Index, 4> stamp_{};
};

/// Collective. Every rank opens the file and describes it with `read`, which does not communicate. Checks
/// that the ranks see one and the same matrix, and makes every later read of it check the file.
///
/// Once half of the files that the process may open are open, the file is closed instead, and `read` is
/// called anew for each read of its values. It must therefore capture by value.
Dataset read_on_every_rank(const Communicator& comm, const std::string& path,
                           const std::function<Dataset(const InputFile&)>& read);

}  // namespace mmdkit
