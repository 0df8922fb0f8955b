#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/index.hpp"

namespace mmdkit {

std::string_view trim(std::string_view text);
/// Lowers ASCII letters only, which is all that keywords and option values hold.
std::string lower_case(std::string_view text);
std::string replaced(std::string text, char old_letter, char new_letter);

/// The word, quoted so that a POSIX shell, or zsh, takes it as one word and runs nothing in it.
std::string shell_word(const std::string& word);

/// The trimmed pieces between separators. Empty text has no pieces.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(std::span<const std::string> pieces, std::string_view separator);

/// "a", "a and b", "a, b and c"
std::string prose_list(std::span<const std::string> items, std::string_view conjunction = "and");

/// Names as messages list them: `"a", "b", "c" and 7 more`.
std::string quoted_list(std::span<const std::string> names, Index at_most = 10);
/// "12,600"
std::string with_commas(Index count);
/// "1 row", "12,600 rows"
std::string count_of(Index count, std::string_view noun);
/// "256M", "1.5G": rounded up, in the form that --memory reads.
std::string size_text(Index bytes);
/// "40 s", "36 min", "5.2 h"
std::string duration_text(double seconds);

}  // namespace mmdkit
