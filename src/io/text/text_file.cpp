#include "io/text/text_file.hpp"

#include <unicode/normalizer2.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unicode/ustring.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/limits.hpp"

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
    {"BZh9", "compressed with bzip2; unpack it, or use gzip"},
    {"\xfd\x37zXZ", "compressed with xz; unpack it, or use gzip"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"},
    {"PAR1", "a Parquet file; save the table as CSV or HDF5"},
});

void require_text(const std::string& name, std::string_view start) {
  const auto is_control = [](unsigned char byte) { return byte < '\t'; };
  if (std::ranges::none_of(start.substr(0, 1024), is_control)) return;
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
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file{nullptr, gzclose};
  Index bytes_read = 0;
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
    : name_(std::move(name)), state_(std::make_unique<State>()) {
  State& state = *state_;
  state.file.reset(gzopen(name_.c_str(), "rb"));
  if (!state.file)
    throw input_error("{}: cannot open this file: {}; check the path", name_, std::strerror(errno));
  gzbuffer(state.file.get(), piece_bytes);
  refill();

  UErrorCode status = U_ZERO_ERROR;
  std::int32_t mark_bytes = 0;
  const char* marked = ucnv_detectUnicodeSignature(
      state.pending.data(), static_cast<int>(state.pending.size()), &mark_bytes, &status);
  state.pending.remove_prefix(mark_bytes);
  const std::string declared = marked != nullptr ? marked : encoding;
  if (declared.empty()) require_text(name_, state.pending);
  if (declared.empty() || declared == "UTF-8") return;
  state.source = open_converter(declared.c_str());
  state.target = open_converter("UTF-8");
}

TextFile::~TextFile() = default;

Index TextFile::read_bytes(std::span<char> out) {
  gzFile file = state_->file.get();
  const auto count = static_cast<Index>(gzfread(out.data(), 1, out.size(), file));
  int status = Z_OK;
  gzerror(file, &status);
  if (status == Z_ERRNO)
    throw input_error("{}: cannot read this file: {}; check the path", name_, std::strerror(errno));
  if (status != Z_OK) {
    throw input_error("{}: the gzip data is {}; copy or download the file again", name_,
                      status == Z_BUF_ERROR ? "truncated" : "damaged");
  }
  const Index total = state_->bytes_read += count;
  if (total > limits::freely_expanded_bytes && gzdirect(file) == 0) {
    const Index stored = gzoffset(file);  // Negative for a pipe.
    if (total > limits::decompressed_bytes || (stored > 0 && total > limits::expansion * stored)) {
      throw input_error(
          "{}: this unzips to more than {} times its size or to more than {}, which is the limit; "
          "if it is a real table, unzip it first",
          name_, limits::expansion, size_text(limits::decompressed_bytes));
    }
  }
  return count;
}

void TextFile::refill() {
  state_->pending = std::string_view(state_->piece.data(), read_bytes(state_->piece));
}

Index TextFile::read(std::span<char> out) {
  State& state = *state_;
  if (state.source.isNull()) {
    const std::size_t kept = state.pending.copy(out.data(), out.size());
    state.pending.remove_prefix(kept);
    return static_cast<Index>(kept) + read_bytes(out.subspan(kept));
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

std::string unicode_text(std::string cell) {
  if (std::ranges::all_of(cell, [](unsigned char byte) { return byte < 0x80; })) return cell;
  const auto length = static_cast<std::int32_t>(cell.size());
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, cell.data(), length, &status);
  icu::UnicodeString text(cell.data(), length, status == U_INVALID_CHAR_FOUND ? "windows-1252" : "UTF-8");
  text.findAndReplace(u"\u00a0", u" ").trim();
  status = U_ZERO_ERROR;
  cell.clear();
  return icu::Normalizer2::getNFCInstance(status)->normalize(text, status).toUTF8String(cell);
}

}  // namespace mmdkit
