#pragma once

#include <span>
#include <vector>

#include "inference/contrast.hpp"
#include "parallel/context.hpp"

namespace mmdkit::explain {

/// The Gaussian-kernel test of single features in O(N) for each labeling: to within 1e-9, and with subjects
/// to within 1e-12. All features meet the same labelings.
class LineTests {
 public:
  /// The design and the labelings must outlive this object.
  LineTests(const Design& design, const Labelings& labelings);

  /// Sets mmd2, the statistic, the sizes and the draws. Safe on any thread.
  [[nodiscard]] Measurement measure(const Context& alone, std::span<const double> values, double sigma) const;

  /// What the object holds, and what each call of `measure` takes beside it.
  static Index held_bytes(Index rows, Index labelings);
  static Index working_bytes(const Design& design);

 private:
  const Design& design_;
  const Labelings& labelings_;
  double scatter_;
  /// For each batch of labelings, each row's bits under them. Bit 0 is set in all rows.
  std::vector<std::vector<std::uint32_t>> batches_;
};

}  // namespace mmdkit::explain
