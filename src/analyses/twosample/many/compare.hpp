#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyses/twosample/many/outcome.hpp"
#include "data/cohort/cohort.hpp"
#include "parallel/context.hpp"

namespace mmdkit::twosample {

/// All pairs, each group against all others together, or each against one.
enum class Against { all, rest, level };

struct CompareOptions : ManyTestOptions {
  /// The sizes come from one kernel with one bandwidth from the pooled rows, so that they can be compared.
  KernelOptions kernel;
  Against against = Against::all;
  /// For Against::level, the name of the reference group.
  std::string reference;
  Adjust adjust = Adjust::holm;
  /// If set, each p-value is that of a sweep over this grid. Only its kernels and bandwidths are used.
  std::optional<SweepOptions> sweep;
  std::optional<double> margin;
};

struct Comparison : TestOutcome {
  /// Levels of the cohort's groups; `b` is rest_of_groups for all the others together.
  Index a = 0;
  Index b = 0;
};

inline constexpr Index rest_of_groups = -1;

inline std::string group_name(const Cohort& cohort, Index group) {
  return group == rest_of_groups ? "rest" : cohort.groups.levels[group];
}

struct CompareResult {
  KernelUsed kernel;
  std::vector<Comparison> comparisons;
  /// The p-value that any group differs, which is the smallest adjusted one.
  std::optional<double> p_value;
  /// Empty if the floor of the p-values decides it.
  std::optional<bool> reject;
  /// With a margin, whether all comparisons are under it.
  std::optional<bool> equivalent;
};

void validate(const CompareOptions& options);

/// Tests many pairs of groups. Small comparisons are tasks for single threads and large ones use all ranks in
/// turn; either way they share the distances as far as the memory allows, and give the same bits.
CompareResult compare(const Context& context, const Cohort& cohort, const CompareOptions& options);
MemoryPlan compare_memory(const Context& context, const Cohort& cohort, const CompareOptions& options);

}  // namespace mmdkit::twosample
