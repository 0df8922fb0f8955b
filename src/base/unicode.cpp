#include "base/unicode.hpp"

#include <fmt/core.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/ustring.h>
#include <algorithm>

namespace mmdkit {
namespace {

bool is_ascii(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; });
}

}  // namespace

std::string utf8_text(std::string bytes) {
  if (is_ascii(bytes)) return bytes;
  const auto length = static_cast<std::int32_t>(bytes.size());
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, bytes.data(), length, &status);
  if (status != U_INVALID_CHAR_FOUND) return bytes;
  std::string text;
  return icu::UnicodeString(bytes.data(), length, "windows-1252").toUTF8String(text);
}

std::string utf8_words(std::string_view message) {
  if (is_ascii(message)) return std::string(message);
  std::string text;
  while (!message.empty()) {
    const std::size_t length = std::min(message.find_first_of(" \n"), message.size() - 1) + 1;
    text += utf8_text(std::string(message.substr(0, length)));
    message.remove_prefix(length);
  }
  return text;
}

std::string terminal_text(std::string_view message) {
  const icu::UnicodeString text = icu::UnicodeString::fromUTF8(utf8_words(message));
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

std::string unicode_text(std::string cell) {
  if (is_ascii(cell)) return cell;
  icu::UnicodeString text = icu::UnicodeString::fromUTF8(utf8_text(std::move(cell)));
  text.findAndReplace(u"\u00a0", u" ").trim();
  UErrorCode status = U_ZERO_ERROR;
  std::string composed;
  return icu::Normalizer2::getNFCInstance(status)->normalize(text, status).toUTF8String(composed);
}

}  // namespace mmdkit
