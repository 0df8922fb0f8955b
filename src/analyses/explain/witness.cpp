#include "analyses/explain/witness.hpp"

#include <array>
#include <cmath>

#include "engine/pass.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "inference/corrections.hpp"
#include "inference/distributions.hpp"

namespace mmdkit::explain {
namespace {

/// The rows of one group in a stratum, or in a subject.
struct Headcount {
  double rows = 0.0;
  /// The sums of the rows' weights, which counts the units, and of the squares of those.
  double units = 0.0;
  double squares = 0.0;
};
using Headcounts = std::array<Headcount, 2>;

/// A row's weighted sums over the rows that it is compared with.
struct Neighbourhood {
  double own_group = 0.0;
  double other_group = 0.0;
  double squares = 0.0;
};

/// The witness is sum_j a_j k_j, with weights a that add up to 0. Shuffling the k_j among their N places
/// gives it the mean 0 and the variance sum_j a_j^2 times N / (N - 1) times the variance of the k_j.
WitnessScore score_of(const Neighbourhood& sums, const Headcount& own, const Headcount& other, bool in_x) {
  if (own.rows == 0.0 || other.rows == 0.0) return {};
  const double leaning = sums.own_group / own.units - sums.other_group / other.units;
  const double units = own.units + other.units;
  const double rows = own.rows + other.rows;
  const double mean_square = sums.squares / units;
  const double spread = mean_square - std::pow((sums.own_group + sums.other_group) / units, 2);
  const double variance =
      (own.squares / (own.units * own.units) + other.squares / (other.units * other.units)) * spread * rows /
      (rows - 1.0);
  const bool is_flat = !(spread > 16.0 * relative_rounding * mean_square);
  // The normal tail would fall below the chance of one shuffle, if those are few.
  double least = 1.0;
  for (Index k = 0; k < std::lround(std::min(own.rows, other.rows)) && least > 1e-290; ++k)
    least *= static_cast<double>(k + 1) / (rows - static_cast<double>(k));
  return {in_x ? leaning : -leaning,
          is_flat ? 1.0 : std::max(normal_tail(leaning / std::sqrt(variance)), least)};
}

void adjust_scores(std::vector<WitnessScore>& scores, double alpha) {
  std::vector<double> p_values;
  for (const WitnessScore& score : scores) {
    if (!std::isnan(score.p_value)) p_values.push_back(score.p_value);
  }
  const std::vector<double> adjusted = adjust_p_values(p_values, Adjust::bh);
  auto next = adjusted.begin();
  for (WitnessScore& score : scores) {
    if (!std::isnan(score.p_value)) score.p_adjusted = *next++;
    score.stands_out = rejects(score.p_adjusted, alpha);
  }
}

/// Collective. A pass over `rows`, of which the first are the samples. The centre comes from those alone,
/// since further points may lie anywhere.
PassResult witness_pass(const Context& context, const TwoSamples& samples, const SourcePointer& rows,
                        const PassPlan& plan, Precision precision) {
  const Context rest = context.holding(rows->held_bytes() + witness_bytes(context, rows->shape()));
  const Metric metric =
      make_metric(context, *samples.rows, plan.kernels.front().kernel.geometry(), precision);
  return run_pass(context, *row_tiles(rest, rows, metric), plan);
}

std::vector<WitnessScore> score_within_strata(const Context& context, const TwoSamples& samples,
                                              const Design& design, const Kernel& kernel,
                                              const PermutationOptions& options) {
  const auto group = [&](Index row) { return row < design.m() ? 0 : 1; };
  const auto stratum = [&](Index row) { return design.stratum_of(design.unit_of(row)); };
  const auto subgroup = [&](int flip) {
    return each_row(
        [&, flip](Index row) { return stratum(row) + (group(row) ^ flip) * design.stratum_count(); });
  };
  PassPlan plan{
      .key = "witness of the samples",
      .kernels = {
          {kernel, {{"own", sum::InClass{subgroup(0)}}, {"other", sum::InClass{subgroup(0), subgroup(1)}}}},
          {kernel, {{"squares", sum::InClass{each_row(stratum)}}}, /*is_squared=*/true}}};
  if (design.has_subjects()) {
    plan.row_weights = each_row([&](Index row) { return design.weight_of(row); });
    plan.units = each_row([&](Index row) { return samples.subjects.codes[row]; });
  }
  PassResult pass = witness_pass(context, samples, samples.rows, plan, options.precision);
  const std::vector<double> own = context.comm.concatenate(pass.take("own"));
  const std::vector<double> other = context.comm.concatenate(pass.take("other"));
  const std::vector<double> squares = context.comm.concatenate(pass.take("squares", 1));

  std::vector<Headcounts> of_stratum(design.stratum_count());
  std::vector<Headcounts> of_subject(samples.subjects.levels.size());
  const auto count = [&](Headcounts& counts, Index row) {
    const double weight = design.weight_of(row);
    Headcount& one = counts[group(row)];
    one = {one.rows + 1.0, one.units + weight, one.squares + weight * weight};
  };
  for (Index row = 0; row < design.rows(); ++row) {
    count(of_stratum[stratum(row)], row);
    if (design.has_subjects()) count(of_subject[samples.subjects.codes[row]], row);
  }
  std::vector<WitnessScore> scores(design.rows());
  for (Index row = 0; row < design.rows(); ++row) {
    Headcounts left_out = design.has_subjects() ? of_subject[samples.subjects.codes[row]] : Headcounts();
    if (!design.has_subjects()) count(left_out, row);
    const auto others_in = [&](int side) {
      const Headcount& all = of_stratum[stratum(row)][side];
      return Headcount{all.rows - left_out[side].rows, std::round(all.units - left_out[side].units),
                       all.squares - left_out[side].squares};
    };
    // The pass has also multiplied each sum by the row's own weight.
    const double weight = design.weight_of(row);
    scores[row] = score_of({own[row] / weight, other[row] / weight, squares[row] / weight},
                           others_in(group(row)), others_in(1 - group(row)), group(row) == 0);
  }
  adjust_scores(scores, options.alpha);
  return scores;
}

}  // namespace

bool has_tiny_strata(const Design& design) {
  std::vector<std::array<Index, 2>> units(design.stratum_count());
  for (Index unit = 0; unit < design.units(); ++unit)
    ++units[design.stratum_of(unit)][unit < design.m_units() ? 0 : 1];
  return design.has_strata() && std::ranges::all_of(units, [](const std::array<Index, 2>& both) {
           return std::ranges::min(both) < 2;
         });
}

std::vector<WitnessScore> score_samples(const Context& context, const TwoSamples& samples,
                                        const Kernel& kernel, const PermutationOptions& options) {
  if (const Design design(samples); !has_tiny_strata(design))
    return score_within_strata(context, samples, design, kernel, options);
  const TwoSamples across{.rows = samples.rows, .m = samples.m, .subjects = samples.strata};
  return score_within_strata(context, across, Design(across), kernel, options);
}

std::vector<double> witness_at(const Context& context, const TwoSamples& samples, const SourcePointer& points,
                               const Kernel& kernel, Precision precision) {
  const Design design(samples);
  const double scatter = design.label_scatter();
  const auto weight = [&](Index row) {
    return row < design.rows() ? design.centred_label(design.unit_of(row)) * design.weight_of(row) / scatter
                               : 0.0;
  };
  const PassPlan plan{.key = "witness at the points",
                      .kernels = {{kernel, {{"witness", sum::Weighted{each_row(weight)}}}}},
                      .wanted = [&](Range rows, Range columns) {
                        return std::min(rows.begin, columns.begin) < design.rows() &&
                               std::max(rows.end, columns.end) > design.rows();
                      }};
  const std::vector<double> all = context.comm.concatenate(
      witness_pass(context, samples, stack_rows({samples.rows, points}), plan, precision).take("witness"));
  return {all.begin() + design.rows(), all.end()};
}

Index witness_bytes(const Context& context, const SourceShape& rows) {
  return pass_bytes(context, Grid(rows.rows, rows.columns), {.row_sums = 3}) +
         rows.rows * Index{8 * sizeof(double) + sizeof(WitnessScore)};
}

}  // namespace mmdkit::explain
