#pragma once

#include <array>
#include <string_view>

namespace mmdkit {

/// The words that options and results use for an enumeration, in the order of its values:
///
///     inline constexpr Names<Adjust, 2> adjust_names{{"holm", "bh"}};
template <typename Enum, std::size_t count>
struct Names {
  std::array<std::string_view, count> words;

  constexpr std::string_view operator[](Enum value) const { return words[static_cast<std::size_t>(value)]; }
};

}  // namespace mmdkit
