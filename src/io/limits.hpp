#pragma once

#include "base/index.hpp"

/// The largest inputs that the readers accept. docs/inputs.md states them.
namespace mmdkit::limits {

/// These bound the shape of a matrix in any format, whether it is declared or found.
inline constexpr Index samples = 2'000'000'000;
inline constexpr Index features = 50'000'000;
inline constexpr Index values = 4'000'000'000'000;

/// These bound a list of names, and a file of sets.
inline constexpr Index listed_names = 5'000'000;
inline constexpr Index set_members = 20'000'000;

/// These bound a text file.
inline constexpr Index columns = 5'000'000;
inline constexpr Index line_bytes = Index{1} << 27;
inline constexpr Index decompressed_bytes = Index{1} << 40;
/// Gzipped text may grow by this factor at most, once it has passed the size below.
inline constexpr Index expansion = 500;
inline constexpr Index freely_expanded_bytes = Index{1} << 28;

}  // namespace mmdkit::limits
