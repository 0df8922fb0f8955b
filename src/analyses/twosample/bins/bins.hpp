#pragma once

#include <array>
#include <optional>
#include <vector>

#include "inference/design.hpp"

// Whole bins of units may trade labels in place of single ones (Domingo-Enrich, Dwivedi and Mackey 2025). The
// kernel is then summed once over each pair of bins, and a draw no longer grows with the rows.
namespace mmdkit::twosample {

/// Up to so many units of subjects are each a bin of their own.
inline constexpr Index most_unbinned_units = 1024;
/// The most bins that are made unasked.
inline constexpr Index most_automatic_bins = 320;
/// Rows are binned unasked above the first number, or above the second if the draws are very many.
inline constexpr Index most_unbinned_rows = 2000;
inline constexpr Index most_unbinned_rows_of_long_tests = 512;
inline constexpr Index permutations_of_long_tests = 10'000;

/// How a design's units are cut into bins. It does not say yet which unit goes where.
struct BinSizes {
  /// The bins of X and of Y in one of the design's blocks, which are all of one size: bins of unequal size
  /// could not trade labels at the exact level.
  struct Cut {
    Index size = 1;
    std::array<Index, 2> counts{};
  };

  /// For the option's value, or nothing if a test should permute rows. A named number may cut no block.
  static std::optional<BinSizes> of(const Design& design, Index option, Index permutations);
  /// The number of bins that trade labels.
  [[nodiscard]] Index permuted() const;

  std::vector<Cut> cuts;
  /// Subjects that are in both groups are binned together, so many at a time, and swap together.
  Index pairs_in_bin = 1;
  Index bins_of_pairs = 0;
  /// Whether each block has a bin on each side for the units left over, even if there are none.
  bool has_empty_bins = false;
};

/// A design's units, dealt out at random to bins. The bins of X come first. Units that are left over form
/// bins that keep their labels.
struct Bins {
  Bins(const Design& of_units, const BinSizes& sizes, std::uint64_t seed);

  [[nodiscard]] Index count() const { return std::ssize(units); }
  /// The place of each of these rows in `order`.
  [[nodiscard]] std::vector<Index> places_of(const Design& of_units, std::span<const Index> rows) const;

  /// The bins as the units of a design, whose strata are the sets of bins that trade labels.
  Design design{1, 1};
  /// The bins that trade labels, or 0 if each bin is one unit of a subject.
  Index permuted = 0;
  std::vector<std::int16_t> of_unit;
  /// For each bin: how many units it has, their stratum, and the bin of their partners or -1.
  std::vector<double> units;
  std::vector<Index> strata;
  std::vector<Index> partners;
  /// The rows, bin after bin and ascending within each, and where each bin starts among them.
  PackedIndices order;
  std::vector<Index> starts;
};

}  // namespace mmdkit::twosample
