#pragma once

#include <optional>
#include <vector>

#include "base/names.hpp"
#include "inference/corrections.hpp"
#include "inference/design.hpp"
#include "parallel/context.hpp"

namespace mmdkit::explain {

/// Benjamini and Hochberg's false discovery rate, or the family-wise error by the largest standardised
/// statistic.
enum class FeatureAdjust { bh, maxt };
inline constexpr Names<FeatureAdjust, 2> feature_adjust_names{{"bh", "maxt"}};

struct ExplainOptions : ManyTestOptions {
  /// A bandwidth given here serves the overall test and the witness. Features and selection take medians.
  KernelOptions kernel;
  FeatureAdjust adjust = FeatureAdjust::bh;
  /// How many features backward elimination keeps.
  std::optional<Index> select;
  /// Whether missing cells were given their feature's mean.
  bool has_filled_cells = false;
};

/// The test of one feature by itself, cut down to a row of a table that may have millions. Figures that are
/// not defined are NaN.
struct FeatureEffect {
  Index feature = 0;
  double bandwidth = not_a_number;
  double mmd2 = 0.0;
  /// `statistic`, `difference` and `share` mean what they do in Estimate.
  double statistic = 0.0;
  /// The mean in X less that in Y, within strata, which gives the difference a direction.
  double mean_difference = 0.0;
  double p_value = not_a_number;
  /// These two are set once all features are tested.
  double p_adjusted = not_a_number;
  bool reject = false;
  double difference = not_a_number;
  double share = not_a_number;

  auto fields() {
    return MMDKIT_NAMED(feature, bandwidth, mmd2, statistic, mean_difference, p_value, difference, share);
  }
};

struct FeatureTests {
  /// The strongest first.
  std::vector<FeatureEffect> effects;
  /// Whether none is rejected although some have the smallest possible p-value, or none could have been.
  bool are_untestable = false;
};

struct Selection {
  /// The features that were kept, ascending.
  std::vector<Index> kept;
  /// For each feature the round, from 1, that dropped it; 0 if it was kept.
  std::vector<Index> dropped_in;
};

struct ExplainResult {
  /// The test on all features together, whose kernel the witness uses.
  TestResult overall;
  /// f(z) = mean k(x, z) - mean k(y, z) at each pooled row, X first, and at each further point.
  std::vector<double> witness;
  std::vector<double> witness_at;
  /// The features' own tests, the strongest first. There are none for a precomputed kernel.
  std::vector<FeatureEffect> features;
  bool features_are_untestable = false;
  std::optional<Selection> selection;
};

/// Throws a usage error for options that do not go together. It reads no data, so call it first.
void validate(const ExplainOptions& options);

/// Which samples and which features make two samples differ. `points` may be null.
ExplainResult explain(const Context& context, const TwoSamples& samples, const SourcePointer& points,
                      const ExplainOptions& options);
MemoryPlan explain_memory(const Context& context, const TwoSamples& samples, const SourcePointer& points,
                          const ExplainOptions& options);

/// Collective. Each feature's own test under its own median bandwidth, on shared labelings, with adjusted
/// p-values and the strongest first: by their `difference`, or in a study so small that all labelings are
/// taken, by p and then by the change of the mean. The features are read a block at a time. Under
/// the false discovery rate, tests stop early and draw on as those of a screen do.
FeatureTests test_features(const Context& context, const SourcePointer& rows, const Design& design,
                           const ExplainOptions& options);
/// Collective. The least memory that test_features takes beside the source.
Index feature_test_bytes(const Context& context, const RowSource& rows, const Design& design,
                         const ExplainOptions& options);

/// Collective. Backward elimination (Song et al. 2007) down to `count` features. Each round takes the median
/// bandwidth of those that are left, and drops the tenth whose removal leaves the largest statistic. All
/// rounds together evaluate the kernel about 5 N^2 d times.
Selection select_features(const Context& context, const SourcePointer& rows, const Design& design,
                          const ExplainOptions& options, Index count);
/// Collective. The least memory that select_features takes beside the source.
Index selection_bytes(const Context& context, const RowSource& rows);

}  // namespace mmdkit::explain
