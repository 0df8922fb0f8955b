#include "analyses/kmm/effect.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace mmdkit::weighting {

OutcomeEffect outcome_effect(Log& log, std::span<const double> outcomes, std::span<const double> weights) {
  const auto outcome = [&](Index row) { return outcomes[row]; };
  const auto known = [&](Index row) { return std::isnan(outcomes[row]) ? 0.0 : 1.0; };
  if (const Index gaps = std::ranges::count_if(outcomes, [](double value) { return std::isnan(value); });
      gaps > 0) {
    log.warn(
        fmt::format("the outcome is missing in {}; the weights balance all rows, so the effect may be "
                    "biased: remove such "
                    "rows first",
                    count_of(gaps, "row")));
  }
  const Range train{0, std::ssize(weights)};
  return {weighted_moments({train.end, std::ssize(outcomes)}, outcome, known),
          weighted_moments(train, outcome, known),
          weighted_moments(train, outcome, [&](Index row) { return known(row) * weights[row]; })};
}

}  // namespace mmdkit::weighting
