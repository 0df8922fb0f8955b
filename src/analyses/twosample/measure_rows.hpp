#pragma once

#include <optional>

#include "analyses/twosample/sums/kernel_plan.hpp"
#include "analyses/twosample/sums/measure.hpp"
#include "analyses/twosample/sums/pooled_rows.hpp"

// The one way from the rows of a permutation test to its measurements: by rows, by bins or on landmarks.
namespace mmdkit::twosample {

/// Throws a usage error for bins, landmarks, permutations or a level that are out of range, or do not go
/// together.
void validate_permutation_test(const PermutationOptions& options);

/// Why the bins or landmarks that the options name do not suit a design, with the remedy; nothing if they do.
std::optional<std::string> faster_test_obstacle(const Design& design, const PermutationOptions& options);

/// The labelings of a test: of its units, or of bins of those. The design must outlive them.
class TestLabelings {
 public:
  /// Throws a usage error if there is an obstacle.
  TestLabelings(const Design& design, const KernelPlan& plan, const PermutationOptions& options,
                Index stop_after = 0);
  TestLabelings(const TestLabelings&) = delete;
  TestLabelings& operator=(const TestLabelings&) = delete;

  const Labelings& operator*() const { return labelings_; }
  const Labelings* operator->() const { return &labelings_; }
  Labelings* operator->() { return &labelings_; }
  [[nodiscard]] const Bins* bins() const { return bins_ ? &*bins_ : nullptr; }
  /// The verdict's `bins`.
  [[nodiscard]] Index permuted_bins() const { return bins_ ? bins_->permuted : 0; }

 private:
  std::optional<Bins> bins_;
  Labelings labelings_;
};

/// Collective. The memory check, the bandwidths, the passes and the draws. There is a measurement for each of
/// the plan's kernels, and the last has the views.
std::vector<Measurement> measure_rows(const Context& context, const PooledRows& rows,
                                      const MeasureRequest& request, const KernelPlan& plan,
                                      const PermutationOptions& options);

/// What the memory of a test depends on, beside its options.
struct TestShape {
  SourceShape rows;
  /// Only strata and subjects can make subgroups.
  bool has_subgroups = true;
  /// With subjects, at least the number of units, or of their automatic bins if it is known to have bins.
  Index units = 0;
  /// Whether it may stop early or draw on, and so takes its draws in batches.
  bool is_sequential = false;
  /// Whether it is known to have bins.
  bool is_binned = false;
  /// Whether each rank keeps the sums of its own rows only.
  bool is_distributed = false;

  /// The shape of a test among some rows of a cohort or of two samples.
  static TestShape of(const SourceShape& rows, const Factor& strata, const Factor& subjects,
                      bool is_sequential = false);
};

/// Collective. The least memory that measure_rows takes beside the source.
Index measure_bytes(const Context& context, const TestShape& shape, const KernelPlan& plan,
                    const PermutationOptions& options);

}  // namespace mmdkit::twosample
