#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/cohort/cohort.hpp"
#include "inference/corrections.hpp"
#include "kernel/kernel.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// All pairs, each group against all others together, or each against one.
enum class Against { all, rest, level };

struct CompareOptions : PermutationOptions {
  /// One kernel, with one bandwidth from the pooled rows, so that the comparisons' statistics can be
  /// compared.
  KernelOptions kernel;
  Against against = Against::all;
  /// For Against::level, the name of the reference group.
  std::string reference;
  Adjust adjust = Adjust::holm;
  /// If set, each p-value is that of a sweep over this grid. Only its kernels and bandwidths are used.
  std::optional<SweepOptions> sweep;
  std::optional<double> margin;
};

struct StoredEquivalence : Equivalence {
  auto fields() { return std::tie(margin, lower, upper, times_needed, too_narrow); }
};

/// Figures that are not defined are NaN.
struct Comparison {
  /// Levels of the cohort's groups; `b` is rest_of_groups for all the others together.
  Index a = 0;
  Index b = 0;
  Index m = 0;
  Index n = 0;
  /// Why the comparison was skipped. Empty if it ran.
  std::string obstacle;
  std::vector<std::string> doubts;
  double mmd2 = not_a_number;
  double mmd2_biased = not_a_number;
  double variance = not_a_number;
  double statistic = not_a_number;
  Index permutations = 0;
  bool exact = false;
  double smallest_p_value = not_a_number;
  double p_value = not_a_number;
  double p_adjusted = not_a_number;
  /// Made from `p_adjusted` once all comparisons are tested, and not stored.
  bool reject = false;
  /// In a sweep, the kernel with the strongest evidence.
  Kernel best;
  /// Those of the one kernel, or of the best.
  std::vector<double> null_statistics;
  double difference = not_a_number;
  double share = not_a_number;
  /// It comes from a checkpoint before version 3, which lacks some of the sizes.
  bool lacks_sizes = false;
  double share_upper = not_a_number;
  /// Of both groups.
  Index units = 0;
  /// With a margin; in a sweep, over all its kernels.
  std::optional<StoredEquivalence> equivalence;

  auto fields() {
    return std::tie(a, b, m, n, obstacle, doubts, mmd2, mmd2_biased, variance, statistic, permutations, exact,
                    smallest_p_value, p_value, p_adjusted, best, null_statistics, difference, share,
                    lacks_sizes, share_upper, units, equivalence);
  }
};

inline constexpr Index rest_of_groups = -1;

inline std::string group_name(const Cohort& cohort, Index group) {
  return group == rest_of_groups ? "rest" : cohort.groups.levels[group];
}

struct CompareResult {
  KernelUsed kernel;
  std::vector<Comparison> comparisons;
  /// That any group differs: the smallest adjusted p-value.
  std::optional<double> p_value;
  std::optional<bool> reject;
};

void validate(const CompareOptions& options);

/// Tests many pairs of groups. Small comparisons are tasks for single threads and large ones use all ranks in
/// turn; either way they share the distances as far as the memory allows, and give the same bits.
CompareResult compare(const Context& context, const Cohort& cohort, const CompareOptions& options);
MemoryPlan compare_memory(const Context& context, const Cohort& cohort, const CompareOptions& options);

}  // namespace mmdkit
