#include "analyses/twosample/views/separability.hpp"

#include <cmath>
#include <map>

#include "base/random.hpp"
#include "engine/pass.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index most_scored_rows = 2000;
constexpr Index rows_for_scales = 288;
/// The best of many features separates a few rows by chance, so one counts only with this much evidence.
constexpr double telling_z = 4.0;

/// A sample of each group's rows, X first, and what the design says of each.
struct ScoredRows {
  ScoredRows(const Design& design, std::vector<Index> chosen)
      : rows(std::move(chosen)), m(std::ranges::lower_bound(rows, design.m()) - rows.begin()) {
    const bool is_within_strata = large_strata(design) > 1;
    for (const Index row : rows) {
      const Index unit = design.unit_of(row);
      strata.push_back(design.stratum_of(unit));
      subjects.push_back(design.partner_of(unit) >= 0 ? std::min(unit, design.partner_of(unit)) : unit);
      subgroups.push_back(2 * (is_within_strata ? strata.back() : 0) + (row < design.m() ? 0 : 1));
    }
  }

  /// The fraction of the pairs within strata in which the row of X has the higher score, with half of the
  /// ties.
  [[nodiscard]] double area_under_curve(std::span<const double> scores) const {
    std::vector<Index> order = indices({0, std::ssize(scores)});
    const auto key = [&](Index i) { return std::pair(strata[i], scores[i]); };
    std::ranges::sort(order, {}, key);
    double wins = 0.0;
    double pairs = 0.0;
    std::array<double, 2> below{};
    for (auto first = order.begin(), end = first; first != order.end(); first = end) {
      std::array<double, 2> tied{};
      for (; end != order.end() && key(*end) == key(*first); ++end) ++tied[*end < m ? 0 : 1];
      wins += tied[0] * (below[1] + 0.5 * tied[1]);
      below = {below[0] + tied[0], below[1] + tied[1]};
      if (end != order.end() && strata[*end] == strata[*first]) continue;
      pairs += below[0] * below[1];
      below = {};
    }
    return wins / pairs;
  }

  /// For each row, how many rows of other subjects its own subgroup has, or the other one of its stratum.
  [[nodiscard]] std::vector<double> others_in(bool own_subgroup) const {
    std::map<Index, double> sizes;
    std::map<std::pair<Index, Index>, double> of_subject;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      ++sizes[subgroups[i]];
      ++of_subject[{subjects[i], subgroups[i]}];
    }
    std::vector<double> counts;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Index subgroup = subgroups[i] ^ (own_subgroup ? 0 : 1);
      counts.push_back(std::max(1.0, sizes[subgroup] - of_subject[{subjects[i], subgroup}]));
    }
    return counts;
  }

  std::vector<Index> rows;
  Index m = 0;
  std::vector<Index> strata;
  std::vector<Index> subjects;
  std::vector<Index> subgroups;
};

/// Collective. The best area that the witness has at any scale.
double best_witness(const Context& context, const PooledRows& rows, const ScoredRows& scored,
                    const Design& design, Distance distance, std::uint64_t seed) {
  const Index count = std::ssize(scored.rows);
  SampledRows chosen = sample_rows(count, seed, rows_for_scales);
  for (const Index i : chosen.rows) {
    chosen.strata.push_back(scored.subgroups[i] / 2);
    chosen.units.push_back(scored.subjects[i]);
  }
  auto [tiles, sample] = rows.tiles(context, geometry_of(distance), chosen);
  Kernel kernel = kernel_of({.distance = distance}, sample.quantile(0.5));
  const Index others = count / large_strata(design) - 1;
  const Index scales = sample.scales_below(kernel.bandwidth, static_cast<double>(others));

  // All classes of X come before those of Y, so that most tiles are seen to hold none that is wanted.
  const auto classes = [&](Index other) {
    return each_row([&, other](Index i) {
      return scored.subgroups[i] / 2 + (scored.subgroups[i] % 2 ^ other) * design.stratum_count();
    });
  };
  PassPlan plan{"separability"};
  for (Index scale = 0; scale <= scales; ++scale, kernel.bandwidth *= 0.5)
    plan.kernels.push_back(
        {kernel, {{"own", sum::InClass{classes(0)}}, {"other", sum::InClass{classes(0), classes(1)}}}});
  if (design.has_subjects()) plan.units = each_row([&](Index i) { return scored.subjects[i]; });
  PassResult pass = run_pass(context, *tiles, plan);

  const std::vector<double> own_counts = scored.others_in(true);
  const std::vector<double> other_counts = scored.others_in(false);
  double best = not_a_number;
  for (Index scale = 0; scale <= scales; ++scale) {
    std::vector<double> scores = context.comm.concatenate(pass.take("own", scale));
    const std::vector<double> with_other = context.comm.concatenate(pass.take("other", scale));
    for (Index i = 0; i < count; ++i) {
      const double own = scores[i] / own_counts[i];
      const double other = with_other[i] / other_counts[i];
      // Scores that differ by rounding alone must tie.
      const double leaning = own + other > 0.0 ? std::round(0x1p30 * (own - other) / (own + other)) : 0.0;
      scores[i] = i < scored.m ? leaning : -leaning;
    }
    best = std::fmax(best, scored.area_under_curve(scores));
  }
  return best;
}

Index scoring_pass_bytes(const Context& context, const Grid& grid) {
  constexpr Index bytes_per_row = 256;
  return pass_bytes(context, grid, {.row_sums = 2 * (1 + most_scales)}) + bytes_per_row * grid.rows();
}

}  // namespace

std::vector<Index> separability_rows(const Design& design, const SourceShape& shape, std::uint64_t seed) {
  // Wide rows get a smaller sample, so that it costs a small part of the test.
  const Index count =
      shape.columns <= 100 ? most_scored_rows : std::clamp<Index>(shape.rows / 4, 500, most_scored_rows);
  const Index n = design.rows() - design.m();
  std::vector<Index> rows =
      Stream(seed, "separability", 0).choose(design.m(), std::max(count / 2, count - n));
  for (const Index row : Stream(seed, "separability", 1).choose(n, count - std::ssize(rows)))
    rows.push_back(design.m() + row);
  return rows;
}

std::optional<double> separability(const Context& context, const PooledRows& rows, const Design& design,
                                   const KernelOptions& kernel, std::span<const ViewResult> views,
                                   std::uint64_t seed, const std::map<Geometry, KnownPairs>& known) {
  if (kernel.kind == KernelKind::precomputed) return {};
  const ScoredRows scored(design, separability_rows(design, rows.values->shape(), seed));
  const Index count = std::ssize(scored.rows);
  PooledRows sample = rows.select(scored.rows, geometry_of(kernel.distance));
  const Index held_bytes = rows.held_bytes() + std::ssize(known) * count * count * Index{sizeof(double)};
  if (!known.empty()) std::tie(sample.known, sample.row_list) = std::pair(&known, indices({0, count}));
  const Context rest =
      context.holding(held_bytes + scoring_pass_bytes(context, Grid(count, sample.values->columns())));
  double best = best_witness(rest, sample, scored, design, kernel.distance, seed);

  const auto by_feature = std::ranges::find(views, ViewKind::features, &ViewResult::view);
  if (by_feature != views.end() && by_feature->z >= telling_z) {
    const Index feature = by_feature->feature.value_or(0);
    Matrix column(count, 1);
    fetch_rows(context.comm, *sample.values, indices({0, count}), {feature, feature + 1}, column.view());
    best = std::fmax(best, 0.5 + std::abs(scored.area_under_curve(column.values()) - 0.5));
  }
  return std::isnan(best) ? std::nullopt : std::optional(std::max(best, 0.5));
}

}  // namespace mmdkit::twosample
