#pragma once

#include <string>
#include <string_view>

namespace mmdkit {

/// The one place where bytes of no declared encoding become text. UTF-8 stays as it is, and anything else is
/// Windows-1252, as Excel saves it, which gives each byte a character of its own.
std::string utf8_text(std::string bytes);

/// The same word by word, for output, where a file's name may stand among text that is UTF-8 already.
std::string utf8_words(std::string_view message);

/// utf8_words, with the characters that would steer a terminal spelled out, like \x1b. Line feeds stay.
std::string terminal_text(std::string_view message);

/// A cell as composed UTF-8 with plain spaces, so that names which look equal are equal.
std::string unicode_text(std::string cell);

}  // namespace mmdkit
