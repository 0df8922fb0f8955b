#include "render/html/markup.hpp"

#include <fmt/core.h>

#include <cctype>
#include <vector>

#include "base/unicode.hpp"

namespace mmdkit::html {
namespace {

std::vector<std::string_view> characters(std::string_view text) {
  constexpr std::size_t longest = 4;
  std::vector<std::string_view> all;
  while (!text.empty()) {
    std::size_t size = 1;
    while (size < std::min(longest, text.size()) && (text[size] & 0xC0) == 0x80) ++size;
    all.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return all;
}

double character_ems(std::string_view character) {
  const auto first = static_cast<unsigned char>(character.front());
  const auto among = [&](std::string_view set) { return set.find(character.front()) != set.npos; };
  if (first >= 0xE0 || among("mwMW@%")) return 1.0;  // East Asian scripts take three bytes or more.
  if (among(" .,:;'|!()[]/-fijlrtI")) return 0.36;
  return first >= 0x80 || std::isupper(first) != 0 ? 0.74 : 0.64;
}

}  // namespace

Markup::Markup(std::string_view text) {
  std::string valid = valid_utf8(text);
  // XML has no way to write U+FFFE and U+FFFF, which become U+FFFD.
  for (const char* barred : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"}) {
    for (std::size_t at = 0; (at = valid.find(barred, at)) != std::string::npos;) valid[at + 2] = '\xBD';
  }
  for (const char letter : valid) {
    const auto code = static_cast<unsigned char>(letter);
    if (std::string_view("&<>\"").find(letter) != std::string_view::npos) {
      source_ += fmt::format("&#{};", code);
    } else {
      // HTML has no way to write most control characters.
      source_ += code < ' ' ? ' ' : letter;
    }
  }
}

Markup Markup::verbatim(std::string source) {
  Markup markup;
  markup.source_ = std::move(source);
  return markup;
}

TagAttribute::TagAttribute(const char* key, double number)
    : name(key), value(fmt::format("{:.4g}", number)) {}

Markup element(const char* tag, std::initializer_list<TagAttribute> attributes, const Markup& content) {
  std::string source = fmt::format("<{}", tag);
  for (const TagAttribute& attribute : attributes) {
    if (!attribute.value.empty())
      source += fmt::format(R"( {}="{}")", attribute.name, attribute.value.source());
  }
  return Markup::verbatim(fmt::format("{}>{}</{}>", source, content.source(), tag));
}

double text_ems(std::string_view text) {
  double ems = 0.0;
  for (const std::string_view character : characters(text)) ems += character_ems(character);
  return ems;
}

std::string shortened(std::string_view text, double ems) {
  if (text_ems(text) <= ems) return std::string(text);
  const std::vector<std::string_view> all = characters(text);
  const auto bytes_within = [](auto character, double room) {
    std::size_t bytes = 0;
    for (; (room -= character_ems(*character)) >= 0.0; ++character) bytes += character->size();
    return bytes;
  };
  const double room = ems - text_ems("…");
  return fmt::format("{}…{}", text.substr(0, bytes_within(all.begin(), 0.6 * room)),
                     text.substr(text.size() - bytes_within(all.rbegin(), 0.4 * room)));
}

}  // namespace mmdkit::html
