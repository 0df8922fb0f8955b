#include "analyses/match/evidence/pair_test.hpp"

#include "engine/line/pooled_line.hpp"

namespace mmdkit::matching {
namespace {

std::vector<double> sorted_copy(std::span<const double> values) {
  std::vector<double> copy(values.begin(), values.end());
  if (!std::ranges::is_sorted(copy)) sort_numbers(copy);
  return copy;
}

}  // namespace

std::optional<double> line_p_value(std::span<const double> a, std::span<const double> b, double sigma,
                                   const PermutationOptions& options, const Context& alone,
                                   SpareBatches* spares) {
  const std::vector<double> x = sorted_copy(a);
  const std::vector<double> y = sorted_copy(b);
  std::vector<double> values(x.size() + y.size());
  std::vector<bool> from_first(values.size());
  for (std::size_t i = 0, j = 0; i + j < values.size();) {
    const std::size_t row = i + j;
    from_first[row] = j == y.size() || (i < x.size() && x[i] <= y[j]);
    values[row] = from_first[row] ? x[i++] : y[j++];
  }
  const PooledLine line(std::move(values), sigma, interval_width(sigma));
  return pair_p_value(
      {std::move(from_first), [&](PickedRows picked) { return line.forms(picked); }, line.points()}, options,
      /*enough=*/0, alone, spares);
}

}  // namespace mmdkit::matching
