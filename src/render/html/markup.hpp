#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace mmdkit::html {

/// A piece of HTML or SVG. Text becomes markup only by being escaped, so no name can add a tag.
class Markup {
 public:
  Markup() = default;
  Markup(std::string_view text);
  Markup(const std::string& text) : Markup(std::string_view(text)) {}
  Markup(const char* text) : Markup(std::string_view(text)) {}
  /// Takes source as it stands, so it is for what this program writes, and never for input.
  static Markup verbatim(std::string source);

  Markup& operator+=(const Markup& more) {
    source_ += more.source_;
    return *this;
  }
  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] bool empty() const { return source_.empty(); }

 private:
  std::string source_;
};

inline Markup operator+(Markup first, const Markup& second) { return first += second; }

/// An attribute with an empty value is left out.
struct TagAttribute {
  TagAttribute(const char* key, std::string_view text) : name(key), value(text) {}
  TagAttribute(const char* key, double number);

  const char* name;
  Markup value;
};

Markup element(const char* tag, std::initializer_list<TagAttribute> attributes, const Markup& content = {});
inline Markup element(const char* tag, const Markup& content) { return element(tag, {}, content); }

/// About how wide UTF-8 text is in a sans-serif face, in units of the font size.
double text_ems(std::string_view text);
/// The text, with an ellipsis for its middle if it is wider than `ems`. Names often differ only at one end.
std::string shortened(std::string_view text, double ems);
/// A name that fits in a sentence or a table's cell.
inline std::string short_name(std::string_view name) { return shortened(name, 30.0); }

}  // namespace mmdkit::html
