#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "base/index.hpp"

namespace mmdkit {

/// The name that stands for standard input, in place of a file to read.
inline constexpr const char* standard_input = "-";

/// A hidden file with this in its name is unfinished. If a killed run leaves one in its folder, the next
/// removes it.
inline constexpr std::string_view temporary_mark = ".mmdkit-partial-";

/// An open file. A failed read throws an input error and a failed write a resource error; both give `name`.
class Descriptor {
 public:
  /// Takes over the result of open(2) or the like, which must have succeeded.
  Descriptor(int number, std::string name) : number_(number), name_(std::move(name)) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) = delete;
  ~Descriptor();

  static Descriptor open_to_read(const std::string& path);
  /// A nameless file that goes with the process. It lies in `folder`, or else in $TMPDIR or /tmp.
  static Descriptor scratch_on_disk(std::string folder = "");
  static Descriptor scratch_in_memory();

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Index size() const;

  /// Fills all of `memory`, or throws.
  void read_at(Index offset, std::span<std::byte> memory) const;
  void write_at(Index offset, std::span<const std::byte> memory) const;

 private:
  int number_;
  std::string name_;
};

}  // namespace mmdkit
