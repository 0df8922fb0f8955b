#include "inference/share_bound.hpp"

#include <cmath>

#include "base/error.hpp"
#include "inference/contrast.hpp"
#include "inference/distributions.hpp"

namespace mmdkit {
namespace {

using ByGroup = std::array<double, 2>;

/// What the share is made of. All are sums over strata, so that one stratum's part can be replaced.
struct ShareParts {
  /// c'Kc, for the centred labels c.
  double contrast = 0.0;
  /// For each group: the sum of c^2, the squares about its subgroups' means, and their degrees of freedom.
  ByGroup label_squares{};
  ByGroup squares{};
  ByGroup freedom{};

  auto fields() { return std::tie(contrast, label_squares, squares, freedom); }

  void add_labels(const ByGroup& sizes, double sign) {
    const double both = std::max(sizes[0] + sizes[1], 1.0);
    for (const int group : {0, 1})
      label_squares[group] += sign * sizes[group] * std::pow(sizes[1 - group] / both, 2);
  }

  [[nodiscard]] double share() const {
    const ByGroup spread{squares[0] / freedom[0], squares[1] / freedom[1]};
    const double difference = (contrast - label_squares[0] * spread[0] - label_squares[1] * spread[1]) /
                              std::pow(label_squares[0] + label_squares[1], 2);
    return difference / (difference + 2.0 * (spread[0] + spread[1]));
  }
};

/// The totals of a stratum's units. Each unit's own value is in them.
struct StratumSums {
  ByGroup sizes{};
  ByGroup within_subgroups{};
  double within = 0.0;
  double with_labels = 0.0;

  auto fields() { return std::tie(sizes, within_subgroups, within, with_labels); }
};

/// A unit's sums, with its own value in them.
struct LeftOut {
  LeftOut(const Design& design, Index unit, const UnitSums& sums)
      : group(unit < design.m_units() ? 0 : 1),
        label(design.centred_label(unit)),
        self(sums.self),
        with_subgroup(sums.own_subgroup + self),
        with_stratum(with_subgroup + sums.other_subgroup),
        with_labels(sums.with_labels + label * self) {}

  /// Its squared distance from the mean of `size` units, itself among them.
  [[nodiscard]] double from_mean(double with_them, double among_them, double size) const {
    return self - 2.0 * with_them / size + among_them / (size * size);
  }

  /// As when a row is deleted from a regression on the strata, the contrast loses the unit's residual.
  [[nodiscard]] double share_of_rest(ShareParts parts, const StratumSums& stratum) const {
    ByGroup sizes = stratum.sizes;
    const double both = sizes[0] + sizes[1];
    const double step = label * both / std::max(both - 1.0, 1.0);
    parts.contrast += step * (step * from_mean(with_stratum, stratum.within, both) -
                              2.0 * (with_labels - stratum.with_labels / both));
    if (const double size = sizes[group]; size > 1.0) {
      parts.squares[group] -=
          size / (size - 1.0) * from_mean(with_subgroup, stratum.within_subgroups[group], size);
      --parts.freedom[group];
    }
    parts.add_labels(sizes, -1.0);
    --sizes[group];
    parts.add_labels(sizes, 1.0);
    return parts.share();
  }

  int group;
  double label;
  double self;
  double with_subgroup;
  double with_stratum;
  double with_labels;
};

/// The bounds take the variance to grow as the share plus the noise. This is t^2 times that slope.
double growth_of(const ShareError& error, double alpha) {
  return std::pow(student_tail_inverse(error.freedom, alpha), 2) * error.variance /
         std::max(error.share + error.noise, 1e-12);
}

/// How many times the samples would settle the margin in about four runs of five, were the share as
/// estimated. The slope and the noise both fall with their number.
double times_needed(const ShareError& error, double margin, double alpha) {
  const double for_power = std::pow(1.0 + normal_tail_inverse(0.2) / normal_tail_inverse(alpha), 2);
  const double slope = for_power * growth_of(error, alpha);
  const double gap = std::pow(margin - std::max(error.share, 0.0), 2);
  const double half = 0.5 * slope * std::max(margin, error.share) / gap;
  return half + std::sqrt(half * half + slope * error.noise / gap);
}

}  // namespace

double ShareError::upper(double alpha) const {
  const double half = 0.5 * growth_of(*this, alpha);
  const double reach = share - lower(alpha);
  return std::min(1.0, share + half + std::hypot(half, reach));
}

double ShareError::lower(double alpha) const {
  return share - student_tail_inverse(freedom, alpha) * std::sqrt(variance);
}

std::optional<std::string> share_bound_obstacle(const Design& design) {
  if (design.has_pairs()) {
    return "--margin needs independent groups, and some subjects are in both, for which the level of its "
           "bound is not known; leave it out";
  }
  // Without strata there is one block.
  std::array<Index, 2> freedom{};
  for (const Design::Block& block : design.blocks()) {
    freedom[0] += std::max<Index>(block.in_x - 1, 0);
    freedom[1] += std::max<Index>(std::ssize(block.units) - block.in_x - 1, 0);
  }
  if (std::min(freedom[0], freedom[1]) >= 2) return {};
  return fmt::format(
      "--margin needs the spread of each group, and so at least three of its {}{}; leave it out",
      design.has_subjects() ? "subjects" : "samples",
      design.has_strata() ? " in one stratum, or two in each of two" : "");
}

std::optional<ShareError> jackknife_share(const Design& design, double share, const HeldUnits& held,
                                          const std::function<UnitSums(Index, Index)>& sums_of) {
  if (share_bound_obstacle(design)) return {};
  ShareParts parts;
  std::vector<StratumSums> strata(design.stratum_count());
  const auto add = [&](Index unit, Index at) {
    const LeftOut one(design, unit, sums_of(unit, at));
    StratumSums& stratum = strata[design.stratum_of(unit)];
    if (stratum.sizes[one.group]++ > 0.0) ++parts.freedom[one.group];
    stratum.within_subgroups[one.group] += one.with_subgroup;
    stratum.within += one.with_stratum;
    stratum.with_labels += one.with_labels;
    parts.contrast += one.label * one.with_labels;
    parts.squares[one.group] += one.self;
  };
  held.for_each({0, design.units()}, add, parts, strata);
  const ByGroup selves = parts.squares;
  for (const StratumSums& stratum : strata) {
    parts.add_labels(stratum.sizes, 1.0);
    for (const int group : {0, 1})
      parts.squares[group] -= stratum.within_subgroups[group] / std::max(stratum.sizes[group], 1.0);
  }

  const double whole = parts.share();
  ByGroup sums{};
  ByGroup squares{};
  const auto leave_out = [&](Index unit, Index at) {
    const LeftOut one(design, unit, sums_of(unit, at));
    const double change = one.share_of_rest(parts, strata[design.stratum_of(unit)]) - whole;
    sums[one.group] += change;
    squares[one.group] += change * change;
  };
  held.for_each({0, design.units()}, leave_out, sums, squares);
  ShareError error{share};
  double welch = 0.0;
  double spread = 0.0;
  double self = 0.0;
  for (const int group : {0, 1}) {
    const auto size = static_cast<double>(group == 0 ? design.m_units() : design.n_units());
    const double part =
        (size - 1.0) / size * std::max(squares[group] - sums[group] * sums[group] / size, 0.0);
    error.variance += part;
    error.noise += 0.25 / size;
    welch += part * part / (size - 1.0);
    spread += parts.squares[group] / parts.freedom[group];
    self += selves[group] / size;
  }
  error.ceiling = (self - spread) / (self + spread);
  if (!std::isfinite(error.variance)) return {};
  error.freedom = welch > 0.0 ? error.variance * error.variance / welch : 1.0;
  return error;
}

void validate_margin(std::optional<double> margin) {
  if (!margin || (*margin > 0.0 && *margin < 1.0)) return;
  throw usage_error("--margin is {}; give a share of the variation between 0 and 1, such as 0.02 for 2%",
                    *margin);
}

std::optional<Equivalence> judge_margin(std::span<const Measurement> kernels, std::optional<double> margin,
                                        double alpha, Index tests) {
  if (!margin) return {};
  Equivalence verdict{.margin = *margin, .lower = -1.0, .upper = -1.0, .too_narrow = true};
  // How many times the samples each claim would need.
  double for_all_under = 0.0;
  double for_one_over = HUGE_VAL;
  const double strict = alpha / static_cast<double>(tests * std::ssize(kernels));
  for (const Measurement& kernel : kernels) {
    const std::optional<ShareError>& error = kernel.share_error;
    const double upper = error ? error->upper(alpha) : 1.0;
    verdict.upper = std::max(verdict.upper, upper);
    verdict.too_narrow = verdict.too_narrow && error && error->ceiling <= verdict.margin;
    if (error) verdict.lower = std::max(verdict.lower, error->lower(strict));
    if (error && error->share > verdict.margin) {
      for_one_over = std::min(for_one_over, times_needed(*error, verdict.margin, strict));
      for_all_under = HUGE_VAL;
    } else if (upper > verdict.margin) {
      for_all_under = std::max(for_all_under, error ? times_needed(*error, verdict.margin, alpha) : HUGE_VAL);
    }
  }
  const double times = std::min(for_all_under, for_one_over);
  verdict.too_narrow = verdict.too_narrow && !verdict.is_over();
  if (!verdict.too_narrow && verdict.upper > verdict.margin && !verdict.is_over() && times <= 1000.0)
    verdict.times_needed = std::max(times, 1.5);
  return verdict;
}

void allow_for_separability(std::optional<Equivalence>& verdict, std::optional<double> separability,
                            bool differ) {
  if (!verdict || !(separability >= least_separable) ||
      !(differ || verdict->is_under() || verdict->is_too_good()))
    return;
  verdict->separable = true;
  verdict->times_needed.reset();
}

}  // namespace mmdkit
