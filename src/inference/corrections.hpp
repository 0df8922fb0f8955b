#pragma once

#include <functional>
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

/// One test among many stops once so many draws have reached its statistic.
inline constexpr Index enough_reached_among_many = 20;

/// The options of many tests that are corrected together.
struct ManyTestOptions : PermutationOptions {
  /// Whether `permutations` is the most that a test draws. Otherwise it bounds the first round.
  bool is_capped = false;
};

/// Draws on until the floor of the p-values decides no adjusted verdict. A test is *open* if it took all its
/// random draws without stopping early. Each round makes the open ones again, with a number of draws that
/// depends only on how many they are, so that each p-value stays valid. Some are open by chance, and are no
/// help to the others. So the last rounds are those of the tests that no draw has reached.
class DrawingOn {
 public:
  DrawingOn(const ManyTestOptions& options, Adjust method, Index tests)
      : method_(method),
        alpha_(options.alpha),
        tests_(tests),
        draws_(options.permutations),
        is_over_(options.is_capped || options.permutations == 0) {}

  /// Starts a further round if one is needed, and leaves in `open` the tests that it is to make again. A test
  /// stops after `enough` draws have reached it. One whose `p_value` is NaN never draws on.
  bool goes_on(std::vector<Index>& open, const std::function<double(Index)>& p_value,
               Index enough = enough_reached_among_many);
  /// The most draws of a test in the present round.
  [[nodiscard]] Index draws() const { return draws_; }
  /// The prefix of the round's keys in the journal.
  [[nodiscard]] std::string key() const { return "up to " + std::to_string(draws_) + " draws/"; }

 private:
  /// The fewest draws, with the observed one, that let the correction reject so many tests together.
  [[nodiscard]] Index draws_to_reject(double hits) const;
  /// The draws that pay in power for so many tests, which are those with a p-value under `reach`.
  [[nodiscard]] Index draws_for_power(Index open, double reach) const;

  Adjust method_;
  double alpha_;
  Index tests_;
  Index draws_;
  bool is_over_;
  bool is_at_last_rounds_ = false;
};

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
