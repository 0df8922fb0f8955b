#include "io/text/lines/unzipped_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "io/limits.hpp"

namespace mmdkit {
namespace {

constexpr Bytef gzip_first_byte = 0x1f;
constexpr Bytef gzip_second_byte = 0x8b;

Error gzip_error(const std::string& name, std::string_view state) {
  return input_error("{}: the gzip data is {}; copy or download the file again", name, state);
}

}  // namespace

UnzippedFile::UnzippedFile(std::string name)
    : name_(std::move(name)),
      file_(name_ == standard_input ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(name_.c_str(), "rb"),
            std::fclose) {
  if (!file_) throw input_error("{}: cannot open this file: {}; check the path", name_, std::strerror(errno));
  stored_.resize(Index{1} << 16);
  is_zipped_ = has_input() && stored_[0] == gzip_first_byte && stored_[1] == gzip_second_byte;
  constexpr int gzip_wrapper = 16;
  if (is_zipped_ && inflateInit2(&stream_, MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
}

UnzippedFile::~UnzippedFile() {
  if (is_zipped_) inflateEnd(&stream_);
}

Index UnzippedFile::read(std::span<char> out) {
  if (is_zipped_) return inflate_into(out);
  const auto kept = static_cast<uInt>(std::min<std::size_t>(stream_.avail_in, out.size()));
  std::copy_n(stream_.next_in, kept, out.data());
  stream_.next_in += kept;
  stream_.avail_in -= kept;
  return kept + read_stored(out.data() + kept, out.size() - kept);
}

Index UnzippedFile::read_stored(void* out, std::size_t size) {
  const auto count = static_cast<Index>(std::fread(out, 1, size, file_.get()));
  if (std::ferror(file_.get()) != 0)
    throw input_error("{}: cannot read this file: {}; check the path", name_, std::strerror(errno));
  return count;
}

bool UnzippedFile::has_input() {
  if (stream_.avail_in == 0) {
    stream_.next_in = stored_.data();
    stream_.avail_in = static_cast<uInt>(read_stored(stored_.data(), stored_.size()));
  }
  return stream_.avail_in > 0;
}

bool UnzippedFile::start_member() {
  for (; has_input(); ++stream_.next_in, --stream_.avail_in) {
    const Bytef byte = *stream_.next_in;
    if (byte == gzip_first_byte) return inflateReset(&stream_) == Z_OK;
    if (byte == 0 || std::isspace(byte) != 0) continue;
    throw input_error(
        "{}: bytes that are not gzipped follow the gzip data, as when rows are appended with >>; unzip the "
        "first part and add the rest to it, or download the file again",
        name_);
  }
  return false;
}

Index UnzippedFile::inflate_into(std::span<char> out) {
  stream_.next_out = reinterpret_cast<Bytef*>(out.data());
  stream_.avail_out = static_cast<uInt>(out.size());  // No buffer of lines comes near 4 GB.
  while (stream_.avail_out > 0 && (within_member_ || start_member())) {
    if (!has_input()) throw gzip_error(name_, "truncated");
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END) throw gzip_error(name_, "damaged");
    within_member_ = status == Z_OK;
  }
  const Index count = std::ssize(out) - stream_.avail_out;
  unzipped_bytes_ += count;
  require_bounded_growth();
  return count;
}

void UnzippedFile::require_bounded_growth() const {
  if (unzipped_bytes_ <= limits::freely_expanded_bytes) return;
  const Index stored = ftello(file_.get());  // Negative for a pipe.
  if (unzipped_bytes_ > limits::decompressed_bytes ||
      (stored > 0 && unzipped_bytes_ > limits::expansion * stored)) {
    throw input_error(
        "{}: this unzips to more than {} times its size or to more than {}, which is the limit; "
        "if it is a real table, unzip it first",
        name_, limits::expansion, size_text(limits::decompressed_bytes));
  }
}

}  // namespace mmdkit
