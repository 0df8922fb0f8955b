#pragma once

#include <string>
#include <string_view>

namespace mmdkit::bindings {

/// How a language writes a call.
struct Language {
  /// The prefix stands before a command's name.
  std::string_view prefix;
  std::string_view equals;
  std::string_view truth;
  std::string_view list_start;
  std::string_view list_end;
  /// An option of this name gets an underscore at its end.
  std::string_view reserved;
};

inline constexpr Language python{"mmdkit.", "=", "True", "[", "]", "with"};
inline constexpr Language r_language{"mmd_", " = ", "TRUE", "c(", ")", ""};

/// "max-weight" is max_weight.
std::string keyword_of(const Language& language, std::string_view option);
std::string option_of(const Language& language, std::string_view keyword);

/// The library words its messages for the command line. This rewrites the options and the command lines in
/// one: `--transform zscore` becomes `transform="zscore"`, and `mmdkit test a.csv` a call.
std::string respell(const Language& language, std::string_view message);

}  // namespace mmdkit::bindings
