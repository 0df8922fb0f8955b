#pragma once

#include <map>
#include <string>
#include <utility>

#include "base/index.hpp"

namespace mmdkit {

/// The files that a run reads, and so must neither replace nor remove. They are known under any name,
/// symbolic and hard links included.
class ProtectedInputs {
 public:
  /// Takes a file, FILE:/path/to/dataset, or a folder of 10x or graph files. Anything else is passed over.
  void add(const std::string& input);

  [[nodiscard]] bool contains(const std::string& path) const;
  /// Throws a usage error if the file is an input.
  void require_other(const std::string& path) const;

 private:
  void add_file(const std::string& path);

  /// The name of each input, by its device and inode.
  std::map<std::pair<Index, Index>, std::string> names_;
};

}  // namespace mmdkit
