#pragma once

#include <map>
#include <span>
#include <vector>

#include "analyses/twosample/sums/measure.hpp"

namespace mmdkit::explain {

/// The Gaussian-kernel test of single features in O(N) for each labeling: to within 1e-9, and with subjects
/// to within 1e-12. All features meet the same labelings.
class LineTests {
 public:
  /// The request's design and labelings must outlive this object.
  explicit LineTests(const twosample::MeasureRequest& request);

  /// Sets mmd2, the statistic, the sizes and the draws, for a request with that design and those labelings.
  /// Safe on any thread.
  [[nodiscard]] Measurement measure(const Context& alone, const twosample::MeasureRequest& request,
                                    std::span<const double> values, double sigma) const;

  /// What the object holds, and what each call of `measure` takes beside it.
  static Index held_bytes(Index rows, const DrawPlan& plan);
  static Index working_bytes(const Design& design);

 private:
  /// Each row's bits under a batch of the labelings. Bit 0 is set in all rows.
  [[nodiscard]] std::vector<std::uint32_t> draw_batch(Range numbers) const;

  const Design& design_;
  /// The labelings of the rows. With bins there is just the observed one.
  Labelings labelings_;
  double scatter_;
  /// The batches that many features reach, by their first number.
  std::map<Index, std::vector<std::uint32_t>> batches_;
};

}  // namespace mmdkit::explain
