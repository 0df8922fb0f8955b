#include "inference/fisher.hpp"

namespace mmdkit {

double fisher_p_value(Index x, Index m, Index y, Index n) {
  constexpr double negligible = 1e-300;
  const Index total = x + y;
  const Range possible{std::max<Index>(0, total - n), std::min(m, total) + 1};
  const auto ratio_to_next = [&](Index k) {
    return static_cast<double>(m - k) * static_cast<double>(total - k) /
           (static_cast<double>(k + 1) * static_cast<double>(n - total + k + 1));
  };
  const auto mode = static_cast<Index>(static_cast<double>(total + 1) * static_cast<double>(m + 1) /
                                       static_cast<double>(m + n + 2));
  // Chances relative to that of the mode, outward from it until they vanish.
  std::vector<double> chances{1.0};
  double observed = x == mode ? 1.0 : 0.0;
  for (const Index step : {1, -1}) {
    double chance = 1.0;
    for (Index k = mode + step; possible.contains(k) && chance > negligible; k += step) {
      chance = step > 0 ? chance * ratio_to_next(k - 1) : chance / ratio_to_next(k);
      chances.push_back(chance);
      if (k == x) observed = chance;
    }
  }
  double all = 0.0;
  double as_rare = 0.0;
  for (const double chance : chances) {
    all += chance;
    // Outcomes that are equally likely differ by rounding.
    if (chance <= observed * (1.0 + 1e-9)) as_rare += chance;
  }
  return std::max(as_rare / all, negligible);
}

}  // namespace mmdkit
