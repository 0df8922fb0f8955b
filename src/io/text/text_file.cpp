#include "io/text/text_file.hpp"

#include <unicode/ucnv.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/text/unzipped_file.hpp"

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

/// What a download leaves in place of the data, under the data's name.
void require_no_stand_in(const std::string& name, std::string_view start) {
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
}

/// Archives, which are told by more than their first bytes.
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

icu::LocalUConverterPointer open_converter(const char* encoding) {
  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUConverterPointer converter(ucnv_open(encoding, &status));
  if (U_FAILURE(status)) {
    throw usage_error("--encoding \"{}\" is not known; give a name like UTF-8, windows-1251 or GBK",
                      encoding);
  }
  return converter;
}

}  // namespace

struct TextFile::State {
  explicit State(const std::string& name) : file(name) {}

  UnzippedFile file;
  std::vector<char> piece = std::vector<char>(piece_bytes);
  /// What is left of `piece`.
  std::string_view pending;

  /// Null where the bytes pass unchanged.
  icu::LocalUConverterPointer source;
  icu::LocalUConverterPointer target;
  std::array<UChar, 1024> pivot{};
  UChar* pivot_source = pivot.data();
  UChar* pivot_target = pivot.data();
};

TextFile::TextFile(std::string name, const std::string& encoding)
    : name_(std::move(name)), state_(std::make_unique<State>(name_)) {
  State& state = *state_;
  refill();

  UErrorCode status = U_ZERO_ERROR;
  std::int32_t mark_bytes = 0;
  const char* marked = ucnv_detectUnicodeSignature(
      state.pending.data(), static_cast<int>(state.pending.size()), &mark_bytes, &status);
  state.pending.remove_prefix(mark_bytes);
  const std::string declared = marked != nullptr ? marked : encoding;
  require_no_stand_in(name_, state.pending);
  if (declared.empty()) require_text(name_, state.pending);
  if (declared.empty() || declared == "UTF-8") return;
  state.source = open_converter(declared.c_str());
  state.target = open_converter("UTF-8");
}

TextFile::~TextFile() = default;

void TextFile::refill() {
  state_->pending = std::string_view(state_->piece.data(), state_->file.read(state_->piece));
}

Index TextFile::read(std::span<char> out) {
  State& state = *state_;
  if (state.source.isNull()) {
    const std::size_t kept = state.pending.copy(out.data(), out.size());
    state.pending.remove_prefix(kept);
    return static_cast<Index>(kept) + state.file.read(out.subspan(kept));
  }
  char* written = out.data();
  char* const end = written + out.size();
  for (bool last = false; written != end && !last;) {
    if (state.pending.empty()) refill();
    last = state.pending.empty();
    const char* unread = state.pending.data();
    UErrorCode status = U_ZERO_ERROR;  // Only ever a full buffer: bad bytes become U+FFFD.
    ucnv_convertEx(state.target.getAlias(), state.source.getAlias(), &written, end, &unread,
                   unread + state.pending.size(), state.pivot.data(), &state.pivot_source,
                   &state.pivot_target, state.pivot.data() + state.pivot.size(), 0, static_cast<UBool>(last),
                   &status);
    state.pending.remove_prefix(unread - state.pending.data());
  }
  return written - out.data();
}

}  // namespace mmdkit
