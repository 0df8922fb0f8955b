#include "io/text/lines/text_file.hpp"

#include <unicode/ucnv.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

constexpr Index piece_bytes = Index{1} << 16;

struct ForeignFormat {
  std::string_view signature;
  std::string_view advice;
};

constexpr auto foreign_formats = std::to_array<ForeignFormat>({
    {"PK\x03\x04", "an Excel workbook or a zip archive; save the sheet as CSV, or unpack the archive"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
    {"\x89HDF", "HDF5, gzipped or in a pipe; give it as a plain file"},
    {"\x93NUMPY", "a NumPy array, gzipped or in a pipe; give it as a plain file"},
    {"MATLAB 5.0", "an older MATLAB file; save it with -v7.3"},
    {"RDX", "R data; save the table with write.csv"},
    {"\x1f\x8b", "gzipped twice; unzip it once"},
    {"BZh9", "compressed with bzip2; unpack it, or use gzip"},
    {"\xfd\x37zXZ", "compressed with xz; unpack it, or use gzip"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"},
    {"PAR1", "a Parquet file; save the table as CSV or HDF5"},
});

/// Refuses text that is no table, such as what a download leaves in place of the data.
void require_no_placeholder(const std::string& name, std::string_view start) {
  const std::string opening = lower_case(trim(start).substr(0, 32));
  for (const std::string_view tag :
       {"<!doctype", "<!--", "<html", "<head", "<body", "<title", "<h1", "<?xml"}) {
    if (!opening.starts_with(tag)) continue;
    throw input_error(
        "{}: this is a web page (HTML or XML), such as a failed download leaves; see what it says, and "
        "download the file again or save the table as CSV",
        name);
  }
  if (opening.starts_with("version https://git-lfs"))
    throw input_error("{}: this is a Git LFS pointer; fetch the file with `git lfs pull`", name);
  const std::size_t content = opening.find_first_not_of("[{ \t\r\n");
  if (content != std::string::npos && opening[content] == '"' && opening.find('{') < content)
    throw input_error(
        "{}: this is JSON or JSON Lines; save the table as CSV, or give it as a data frame in Python or R",
        name);
  if (opening.starts_with("#compressed format"))
    throw input_error(
        "{}: this is mothur's sparse count table; write the full one with count.seqs(count=FILE, compress=f)",
        name);
}

/// Refuses archives, which are told by more than their first bytes.
void require_no_archive(const std::string& name, std::string_view start) {
  if (start.starts_with("PK\x03\x04") && start.substr(0, 300).find(".npy") != std::string_view::npos) {
    throw input_error(
        "{}: this is a NumPy .npz archive; unzip it and give one of its .npy files, or write a sparse matrix "
        "with scipy.io.mmwrite",
        name);
  }
  constexpr std::size_t tar_mark_offset = 257;
  if (start.find("ustar", tar_mark_offset) == tar_mark_offset)
    throw input_error("{}: this is a tar archive; unpack it, and name a file or a 10x folder in it", name);
}

void require_text(const std::string& name, std::string_view start) {
  const auto is_control = [](unsigned char byte) { return byte < '\t'; };
  if (std::ranges::none_of(start.substr(0, 1024), is_control)) return;
  require_no_archive(name, start);
  for (const ForeignFormat& format : foreign_formats) {
    if (start.starts_with(format.signature)) throw input_error("{}: this is {}", name, format.advice);
  }
  throw input_error(
      "{}: this is neither text, HDF5 nor a NumPy array, or it is damaged; if it is text with zero bytes, "
      "such as UTF-16, name its --encoding",
      name);
}

}  // namespace

TextFile::TextFile(std::string name, const std::optional<std::string>& encoding)
    : name_(std::move(name)), file_(name_), bytes_(piece_bytes) {
  std::string_view start = next_bytes();
  UErrorCode status = U_ZERO_ERROR;
  std::int32_t mark_bytes = 0;
  const char* marked =
      ucnv_detectUnicodeSignature(start.data(), static_cast<int>(start.size()), &mark_bytes, &status);
  start.remove_prefix(mark_bytes);
  const std::string declared = marked != nullptr ? marked : encoding.value_or("");
  require_no_placeholder(name_, start);
  if (declared.empty()) require_text(name_, start);
  follows_option_ = encoding && marked == nullptr;
  pending_ = decoder_.emplace(declared).decode(start, ended_);
}

std::string_view TextFile::next_bytes() {
  const std::string_view bytes(bytes_.data(), file_.read(bytes_));
  ended_ = bytes.size() < bytes_.size();
  return bytes;
}

Index TextFile::read(std::span<char> out) {
  for (std::size_t filled = 0;;) {
    const std::size_t count = pending_.copy(out.data() + filled, out.size() - filled);
    pending_.remove_prefix(count);
    filled += count;
    if (filled == out.size() || ended_ || !decoder_->fault().empty()) return static_cast<Index>(filled);
    const std::string_view bytes = next_bytes();
    pending_ = decoder_->decode(bytes, ended_);
  }
}

std::string TextFile::fault() const {
  if (!pending_.empty() || decoder_->fault().empty()) return {};
  return decoder_->fault() +
         (follows_option_
              ? "; save it again as UTF-8, or name the one encoding of all the run's text files, such as "
                "--encoding windows-1252, in which Excel saves tables in Western Europe and America"
              : "; save the file again as UTF-8");
}

}  // namespace mmdkit
