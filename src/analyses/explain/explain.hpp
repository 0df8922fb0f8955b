#pragma once

#include <optional>
#include <vector>

#include "analyses/explain/witness.hpp"
#include "analyses/twosample/many/outcome.hpp"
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
  /// Under the false discovery rate, a feature's test stops once so many draws have reached it.
  Index enough_reached = enough_reached_among_many;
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
  /// The statistic less the mean of its draws, over their standard deviation.
  double z = not_a_number;

  auto fields() {
    return MMDKIT_NAMED(feature, bandwidth, mmd2, statistic, mean_difference, p_value, difference, share, z);
  }
};

struct FeatureTests {
  /// The strongest first.
  std::vector<FeatureEffect> effects;
  /// Whether none is rejected although some have the smallest possible p-value, or none could have been.
  bool are_untestable = false;
  /// Whether the study is so small that all its labelings were taken.
  bool are_exact = false;
};

struct Selection {
  /// The features that were kept, ascending.
  std::vector<Index> kept;
  /// For each feature the round, from 1, that dropped it; 0 if it was kept.
  std::vector<Index> dropped_in;
};

/// Where the groups differ within one of a cohort's parts, or among all its rows if it has no parts.
struct Explanation {
  /// A level of the parts, or -1.
  Index part = -1;
  /// The test on all features together, whose kernel the witness uses. That of a part may have been skipped.
  twosample::TestOutcome overall;
  /// There are no effects for a precomputed kernel.
  FeatureTests features;
};

struct ExplainResult {
  std::vector<Explanation> parts;
  /// Whether the groups differ in any part. It is empty if the floor of the p-values decides that.
  std::optional<bool> reject;
  /// One score for each of the cohort's rows.
  std::vector<WitnessScore> witness;
  /// The witness at each of the cohort's further points.
  std::vector<double> witness_at;
  std::optional<Selection> selection;
};

/// Throws a usage error for options that do not go together. It reads no data, so call it first.
void validate(const ExplainOptions& options);

/// Which samples and which features make a cohort's two groups differ. Each of its parts is explained by
/// itself, and only their overall tests are corrected together.
ExplainResult explain(const Context& context, const Cohort& cohort, const ExplainOptions& options);
MemoryPlan explain_memory(const Context& context, const Cohort& cohort, const ExplainOptions& options);

/// Collective. Each feature's own test under its own median bandwidth, on shared labelings, with adjusted
/// p-values and the strongest first: by their `difference`, or in a study so small that all labelings are
/// taken, by p and then by the change of the mean. The features are read a block at a time. Under
/// the false discovery rate, tests stop early and draw on as those of a screen do.
FeatureTests test_features(const Context& context, const SourcePointer& rows, const Design& design,
                           const ExplainOptions& options);

/// Collective. Backward elimination (Song et al. 2007) down to `count` features. Each round takes the median
/// bandwidth of those that are left, and drops the tenth whose removal leaves the largest statistic. All
/// rounds together evaluate the kernel about 5 N^2 d times.
Selection select_features(const Context& context, const SourcePointer& rows, const Design& design,
                          const ExplainOptions& options, Index count);

}  // namespace mmdkit::explain
