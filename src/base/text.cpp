#include "base/text.hpp"

#include <fmt/ranges.h>
#include <algorithm>

namespace mmdkit {

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string replaced(std::string text, char old_letter, char new_letter) {
  std::ranges::replace(text, old_letter, new_letter);
  return text;
}

std::string shell_word(const std::string& word) {
  const bool is_plain = lower_case(word).find_first_not_of(
                            "abcdefghijklmnopqrstuvwxyz0123456789-_./:=,+@%") == std::string::npos;
  if (is_plain && !word.empty() && word.front() != '=') return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + '\'';
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  if (trim(text).empty()) return pieces;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    pieces.emplace_back(trim(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return pieces;
}

std::string join(std::span<const std::string> pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::string prose_list(std::span<const std::string> items, std::string_view conjunction) {
  if (items.size() < 2) return join(items, "");
  return fmt::format("{} {} {}", join(items.first(items.size() - 1), ", "), conjunction, items.back());
}

std::string quoted_list(std::span<const std::string> names, Index at_most) {
  const Index shown = std::min<Index>(at_most, std::ssize(names));
  if (shown == 0) return "none";
  std::string text;
  for (const std::string& name : names.first(shown)) {
    const std::string start = fmt::format("{:.200}", name);
    text += fmt::format("{}\"{}{}\"", text.empty() ? "" : ", ", start, start == name ? "" : "...");
  }
  if (shown < std::ssize(names)) text += fmt::format(" and {} more", with_commas(std::ssize(names) - shown));
  return text;
}

std::string with_commas(Index count) {
  std::string digits = std::to_string(count);
  const Index sign = count < 0 ? 1 : 0;
  for (Index at = std::ssize(digits) - 3; at > sign; at -= 3) digits.insert(at, 1, ',');
  return digits;
}

std::string count_of(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string size_text(Index bytes) {
  const Index megabytes = divide_up(bytes, Index{1} << 20);
  if (megabytes < 1024) return fmt::format("{}M", megabytes);
  return fmt::format("{:g}G", static_cast<double>(divide_up(megabytes * 10, 1024)) / 10.0);
}

std::string duration_text(double seconds) {
  if (seconds < 100.0) return fmt::format("{:.0f} s", std::max(seconds, 1.0));
  if (seconds < 6000.0) return fmt::format("{:.0f} min", seconds / 60.0);
  if (seconds < 3 * 86400.0) return fmt::format("{:.1f} h", seconds / 3600.0);
  return fmt::format("{:.0f} days", seconds / 86400.0);
}

}  // namespace mmdkit
