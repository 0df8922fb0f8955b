#pragma once

#include <zlib.h>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace mmdkit {

/// The bytes of a file or pipe or, if it is gzipped, of all its members. zlib's own gzread ends without a
/// word at whatever stands between or after members.
class UnzippedFile {
 public:
  explicit UnzippedFile(std::string name);
  UnzippedFile(const UnzippedFile&) = delete;
  UnzippedFile& operator=(const UnzippedFile&) = delete;
  ~UnzippedFile();

  /// Fills `out`, or less of it at the end of the file. Returns the number of bytes.
  Index read(std::span<char> out);

 private:
  Index read_stored(void* out, std::size_t size);
  /// Whether a stored byte is at hand, after reading more if none was.
  bool has_input();
  /// Passes over padding. Returns false at the end of the file.
  bool start_member();
  Index inflate_into(std::span<char> out);
  void require_bounded_growth() const;

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::vector<Bytef> stored_;
  z_stream stream_{};
  bool is_zipped_ = false;
  bool within_member_ = false;
  Index unzipped_bytes_ = 0;
};

}  // namespace mmdkit
