#pragma once

#include <optional>

#include "analyses/twosample/sums/measure.hpp"

/// The tests for data that are too large for the exact one. Both keep its level.
namespace mmdkit {

inline bool is_faster_test(const PermutationOptions& options) {
  return options.bins > 0 || options.landmarks > 0;
}

/// Throws a usage error for bins or landmarks that are out of range, or do not go with the other options.
void check_faster_test(const PermutationOptions& options);
void check_faster_test(const TestOptions& options);

/// Why they do not suit a design, with the remedy; nothing if they do.
std::optional<std::string> faster_test_obstacle(const Design& design, const PermutationOptions& options);

/// The labelings of a test: of its units, or with bins of those. The design must outlive them.
class TestLabelings {
 public:
  /// Throws a usage error if there is an obstacle.
  TestLabelings(const Design& design, const PermutationOptions& options, Index permutations);
  TestLabelings(const TestLabelings&) = delete;
  TestLabelings& operator=(const TestLabelings&) = delete;

  const Labelings& operator*() const { return labelings_; }
  const Labelings* operator->() const { return &labelings_; }

 private:
  std::optional<Design> bins_;
  Labelings labelings_;
};

/// Collective. `measure_all` by the faster test that the options name, with labelings from TestLabelings.
/// The context holds the rows.
std::vector<Measurement> measure_faster(const Context& context, const SourcePointer& rows,
                                        const MeasureRequest& request, std::span<const PassKernel> kernels,
                                        const PermutationOptions& options);

}  // namespace mmdkit
