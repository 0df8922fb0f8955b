#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "base/names.hpp"
#include "inference/contrast.hpp"

// p-values that stay valid among many tests.
namespace mmdkit {

enum class Adjust { holm, bh };
inline constexpr Names<Adjust, 2> adjust_names{{"holm", "bh"}};

/// Holm's step-down values control the family-wise error, and Benjamini and Hochberg's the false discovery
/// rate.
std::vector<double> adjust_p_values(std::span<const double> p_values, Adjust method);

/// Westfall and Young's single step, for tests that share their labelings.
struct LargestZ {
  /// For each test, the least standardised statistic that ties with its observed one.
  std::vector<double> least;
  /// For each labeling, the largest standardised statistic of any test.
  std::vector<double> largest;

  void add(const NullDraws& draws);
  /// Puts other tests after these.
  void merge(const LargestZ& other);
  /// The tests' p-values, in their order, adjusted for the family-wise error.
  [[nodiscard]] std::vector<double> adjust(std::vector<double> p_values) const;

  auto fields() { return MMDKIT_NAMED(least, largest); }
};

/// The outcome of picking the best of several kernels.
struct Search {
  std::vector<double> p_adjusted;
  Index best = 0;

  /// The p-value of the search as a whole.
  [[nodiscard]] double p_value() const { return std::ranges::min(p_adjusted); }
};

/// Each labelling, the observed one included, gets a p-value and a standardised statistic z under each
/// kernel, and is ranked by its smallest p, then its largest z. A kernel's adjusted p-value is the share of
/// labelings that rank at least as high as the observed one does under that kernel. The draws must share
/// their labelings.
Search adjust_for_search(std::span<const Measurement> measurements);

}  // namespace mmdkit
