#include "base/unicode.hpp"

#include <fmt/core.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>
#include <array>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

/// Most of a large table is digits, which this passes over a block at a time.
bool is_utf8(std::string_view bytes) {
  constexpr std::size_t block = 32;
  for (std::size_t at = 0; at < bytes.size();) {
    const std::size_t end = std::min(at + block, bytes.size());
    if (end == at + block && is_ascii({&bytes[at], block})) at = end;
    for (UChar32 code = 0; at < end;) {
      U8_NEXT(bytes, at, bytes.size(), code);
      if (code < 0) return false;
    }
  }
  return true;
}

}  // namespace

bool is_ascii(std::string_view bytes) {
  std::uint64_t seen = 0;
  for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    seen |= word;
  }
  for (const unsigned char byte : bytes) seen |= byte;
  return (seen & 0x8080808080808080U) == 0;
}

struct Decoder::Converters {
  icu::LocalUConverterPointer source;
  icu::LocalUConverterPointer target;
};

Decoder::Decoder(const std::string& encoding)
    : encoding_(encoding.empty() ? "UTF-8" : encoding), converters_(std::make_unique<Converters>()) {
  UErrorCode status = U_ZERO_ERROR;
  converters_->source.adoptInstead(ucnv_open(encoding_.c_str(), &status));
  converters_->target.adoptInstead(ucnv_open("UTF-8", &status));
  ucnv_setToUCallBack(converters_->source.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                      &status);
  if (U_FAILURE(status))
    throw usage_error("--encoding \"{}\" is not known; give a name like UTF-8, windows-1252 or GBK",
                      encoding);
}

Decoder::~Decoder() = default;

std::string_view Decoder::decode(std::string_view bytes, bool last) {
  UConverter* const source = converters_->source.getAlias();
  UErrorCode status = U_ZERO_ERROR;
  // Whole characters of UTF-8 need no conversion, and checking them is many times faster.
  if (ucnv_getType(source) == UCNV_UTF8 && ucnv_toUCountPending(source, &status) == 0 && is_utf8(bytes))
    return bytes;

  constexpr std::size_t most_growth = 8;
  text_.resize(std::max(text_.size(), most_growth * (bytes.size() + most_growth)));
  char* written = text_.data();
  const char* unread = bytes.data();
  std::array<UChar, 1024> pivot;
  UChar* pivot_begin = pivot.data();
  UChar* pivot_end = pivot.data();
  ucnv_convertEx(converters_->target.getAlias(), source, &written, text_.data() + text_.size(), &unread,
                 unread + bytes.size(), pivot.data(), &pivot_begin, &pivot_end, pivot.data() + pivot.size(),
                 0, static_cast<UBool>(last), &status);
  if (U_SUCCESS(status)) return {text_.data(), written};

  std::array<char, 32> bad{};
  std::int8_t length = bad.size();
  status = U_ZERO_ERROR;
  ucnv_getInvalidChars(source, bad.data(), &length, &status);
  for (const unsigned char byte : std::string_view(bad.data(), length))
    fault_ += fmt::format("0x{:02X} ", byte);
  fault_ += "is not valid " + encoding_;
  // The last characters before the bad bytes have come only as far as the pivot.
  text_.resize(written - text_.data());
  return icu::UnicodeString(pivot_begin, static_cast<int>(pivot_end - pivot_begin)).toUTF8String(text_);
}

std::string valid_utf8(std::string_view message) {
  std::string text;
  return is_utf8(message) ? std::string(message) : icu::UnicodeString::fromUTF8(message).toUTF8String(text);
}

std::string terminal_text(std::string_view message) {
  const icu::UnicodeString text = icu::UnicodeString::fromUTF8(message);
  icu::UnicodeString shown;
  for (std::int32_t i = 0; i < text.length(); ++i) {
    const int unit = text[i];
    if (u_charType(unit) == U_CONTROL_CHAR && unit != '\n') {
      shown += icu::UnicodeString::fromUTF8(fmt::format("\\x{:02x}", unit));
    } else if (u_hasBinaryProperty(unit, UCHAR_BIDI_CONTROL) != 0) {
      shown += icu::UnicodeString::fromUTF8(fmt::format("\\u{:04x}", unit));
    } else {
      shown += text[i];
    }
  }
  std::string bytes;
  return shown.toUTF8String(bytes);
}

std::string normal_text(std::string cell) {
  if (is_ascii(cell)) return cell;
  icu::UnicodeString text = icu::UnicodeString::fromUTF8(cell);
  text.findAndReplace(u"\u00a0", u" ").trim();
  UErrorCode status = U_ZERO_ERROR;
  std::string composed;
  return icu::Normalizer2::getNFCInstance(status)->normalize(text, status).toUTF8String(composed);
}

std::string folded_text(std::string_view text) {
  if (is_ascii(text)) return lower_case(text);
  UErrorCode status = U_ZERO_ERROR;
  std::string folded;
  return icu::Normalizer2::getNFKCCasefoldInstance(status)
      ->normalize(icu::UnicodeString::fromUTF8(text), status)
      .toUTF8String(folded);
}

}  // namespace mmdkit
