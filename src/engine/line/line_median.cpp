#include "engine/line/line_median.hpp"

#include "base/random.hpp"
#include "engine/distance_sample.hpp"
#include "kernel/sums/line_sums.hpp"

namespace mmdkit {

static_assert(median_rows <= median_gap_capacity);

double line_median(std::span<const double> values, std::uint64_t seed) {
  const Index count = std::ssize(values);
  std::vector<double> sample;
  for (const Index row : Stream(seed, "bandwidth").choose(count, median_rows)) sample.push_back(values[row]);
  sort_numbers(sample);
  if (const double median = median_gap(sample, {}); median > 0.0) return median;
  if (std::ranges::count(values, values.front()) == count) return 1.0;
  // The few values that differ were not drawn, and settle_kernel searches for them.
  return settle_kernel(Context(), view_source({values.data(), count, 1, 1}), {}, seed).bandwidth;
}

}  // namespace mmdkit
