#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/index.hpp"

namespace mmdkit {

/// The text of a file or pipe, unzipped if need be. It is converted to UTF-8 if an encoding is given or a
/// byte-order mark names one; otherwise the bytes come as they are.
class TextFile {
 public:
  /// Throws for a file that cannot be read or is not text.
  TextFile(std::string name, const std::string& encoding);
  ~TextFile();

  /// Fills `out`, or less of it at the end of the file. Returns the number of bytes.
  Index read(std::span<char> out);
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  struct State;

  void refill();

  std::string name_;
  std::unique_ptr<State> state_;
};

}  // namespace mmdkit
