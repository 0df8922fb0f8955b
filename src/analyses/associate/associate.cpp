#include "analyses/associate/associate.hpp"

#include <cmath>

#include "analyses/associate/model.hpp"
#include "analyses/associate/unit_kernel.hpp"
#include "base/exact_sum.hpp"
#include "engine/distance_sample.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "inference/p_value.hpp"

namespace mmdkit::associate {
namespace {

/// The memory that caches may take of their own accord, unless the rows are larger.
constexpr Index modest_bytes = Index{160} << 20;

/// The sums of squares that follow from sums over classes.
struct Totals {
  /// Collective.
  Totals(const Context& context, const UnitKernel& kernel, const TermModel& model) {
    const Classes each(indices({0, model.units.count()}));
    const Classes all(std::vector<Index>(model.units.count()));
    std::vector<const Classes*> partitions{&each, &all, &model.strata};
    for (const std::optional<Classes>& levels : model.levels) {
      if (levels) partitions.push_back(&*levels);
    }
    std::vector<std::vector<double>> sums = kernel.class_sums(context, partitions);
    const auto squares = [&](Index which) { return total(partitions[which]->means(sums[which])); };
    trace = squares(0);
    intercept = squares(1);
    strata = squares(2);
    self = std::move(sums.front());
    std::move(sums.begin() + 3, sums.end(), std::back_inserter(with_levels));
  }

  /// The rounding error of a sum of squares.
  [[nodiscard]] double rounding() const {
    return relative_rounding * (std::abs(trace) + std::abs(intercept));
  }

  double trace;
  double intercept;
  double strata;
  std::vector<double> self;
  /// For each tested category, each unit's sum of kernel values over its level.
  std::vector<std::vector<double>> with_levels;
};

/// The projections of a design, beyond the strata.
struct Projections {
  struct OfTerm {
    Projection alone;
    /// The term's projection under each permutation, with the observed one first.
    std::vector<Projection> draws;
  };
  Projection all;
  std::vector<OfTerm> terms;
};

/// The order of the units in a draw. All terms get the same draws, so that their order does not matter.
std::vector<Index> order_of(const TermModel& model, std::uint64_t seed, Index draw) {
  return draw == 0 ? indices({0, model.units.count()})
                   : model.strata.shuffled(Stream(seed, "association", draw));
}

using Projector = std::function<std::vector<Projection>(const Subspaces&)>;

Projections project_levels(const Projector& project, const TermModel& model, const Classes& levels,
                           const AssociateOptions& options, double intercept) {
  std::vector<Projection> draws = project({.count = options.permutations + 1,
                                           .width = [](Index) { return Index{1}; },
                                           .classes =
                                               [&](Index draw) {
                                                 std::vector<Index> codes =
                                                     order_of(model, options.seed, draw);
                                                 for (Index& code : codes) code = levels.of[code];
                                                 return Classes(std::move(codes));
                                               }});
  for (Projection& draw : draws) draw = {draw.ss - intercept, draw.df - 1};
  return {draws.front(), {{draws.front(), draws}}};
}

Projections project_bases(const Projector& project, const TermModel& model, const ModelBases& bases,
                          const AssociateOptions& options) {
  // The subspaces are, for each term, its draws and then the term alone; and last the whole design.
  const Index each = options.permutations + 2;
  const auto source = [&](Index space) -> const Basis& {
    if (space / each == model.tested) return bases.all;
    const ModelBases::OfTerm& term = bases.terms[space / each];
    return space % each == each - 1 ? term.alone : term.own;
  };
  const auto make = [&](Index space) {
    if (space / each == model.tested || space % each == each - 1) return source(space).copy();
    return bases.terms[space / each].permuted(order_of(model, options.seed, space % each));
  };
  const std::vector<Projection> found =
      project({model.tested * each + 1, [&](Index space) { return source(space).size(); }, make});
  Projections result{found.back()};
  for (auto first = found.begin(); first + 1 < found.end(); first += each)
    result.terms.push_back({first[each - 1], {first, first + each - 1}});
  return result;
}

/// All draws divide the same variation, which the other terms leave, so F rises with `ss`. A draw that has
/// lost a dimension to them is given the `ss` at which the observed term would have its F.
NullDraws null_draws(std::span<const Projection> draws, const AssociateResult& result, double rounding) {
  const Projection observed = draws.front();
  const auto df = static_cast<double>(observed.df);
  const auto residual_df = static_cast<double>(result.residual_df);
  const double left = result.residual_ss + observed.ss;
  NullDraws null{.tolerance = rounding * (df + 1.0)};
  for (const Projection& draw : draws) {
    const auto own_df = static_cast<double>(draw.df);
    const double explained = draw.ss * df * (residual_df + df - own_df);
    const double unexplained = (left - draw.ss) * own_df * residual_df;
    null.statistics.push_back(
        draw.df == observed.df || draw.df == 0 ? draw.ss : left * explained / (explained + unexplained));
  }
  return null;
}

TermEffect effect_of(const Projections::OfTerm& term, const AssociateResult& result, double rounding,
                     const AssociateOptions& options) {
  const Projection observed = term.draws.front();
  const double noise =
      static_cast<double>(observed.df) * result.residual_ss / static_cast<double>(result.residual_df);
  TermEffect effect{{.alpha = options.alpha},
                    observed.df,
                    observed.ss,
                    observed.ss / result.total_ss,
                    (observed.ss - noise) / result.total_ss,
                    result.residual_ss > rounding ? observed.ss / noise : not_a_number,
                    term.alone.df,
                    term.alone.ss / result.total_ss};
  if (options.permutations > 0) {
    static_cast<Verdict&>(effect) =
        make_verdict(DrawPlan::random(options.permutations),
                     null_draws(term.draws, result, rounding).p_value(), options.alpha);
  }
  return effect;
}

/// Collective.
void add_spreads(const Context& context, const TermModel& model, const Totals& totals,
                 const AssociateOptions& options, AssociateResult& result) {
  auto with_level = totals.with_levels.begin();
  for (Index term = 0; term < model.tested; ++term) {
    const std::optional<Classes>& levels = model.levels[term];
    if (!levels) continue;
    const Context own = context.within(fmt::format("spread {}/", term));
    const SpreadSums sums{*levels, totals.self, *with_level++,
                          totals.rounding() / static_cast<double>(result.units)};
    Spread& spread = result.terms[term].spread.emplace(
        test_spread(own, sums, model.strata, options.permutations, options.seed));
    spread.reject = rejects(spread.p_value.value_or(not_a_number), options.alpha);
  }
}

/// The memory of the model, and of what stays of its draws.
Index model_bytes(const TermModel& model, const AssociateOptions& options) {
  return ModelBases::bytes(model) + Basis::bytes(model.units.items(), 3 * std::ssize(model.terms) + 8) +
         5 * model.tested * options.permutations * Index{sizeof(Projection)};
}

/// Collective. The least memory for the passes, beside their tiles.
Index model_pass_bytes(const Context& context, const RowSource& rows, const TermModel& model) {
  return UnitKernel::bytes(context, Grid(rows.rows(), rows.columns()), model.tested + 3, model.width());
}

Index rows_for_median(const AssociateOptions& options) {
  return traits(options.kernel.kind).has_bandwidth() && !options.kernel.bandwidth ? median_rows : 0;
}

}  // namespace

void validate(const AssociateOptions& options) {
  validate(PermutationOptions{options.permutations, options.alpha});
  validate(options.kernel);
}

AssociateResult associate(const Context& context, const Cohort& cohort, std::span<const Term> terms,
                          const AssociateOptions& options) {
  validate(options);
  const TermModel model(cohort, terms, options.linear);
  const RowSource& rows = *cohort.values;
  const Context free = context.holding(rows.held_bytes() + model_bytes(model, options));
  std::optional<ModelBases> bases;
  if (!model.is_one_way()) bases.emplace(context, model);

  AssociateResult result{contrast_kernel(options.kernel), model.units.count()};
  const Index column_bytes = rows.rows() * Index{sizeof(double)};
  const Index cache_columns = std::max(modest_bytes / column_bytes, rows.columns());
  TilesAndSample found = tiles_and_sample(
      free.holding(model_pass_bytes(context, rows, model)), cohort.values,
      make_metric(context, rows, result.kernel.geometry()), options.seed, rows_for_median(options),
      /*for_many_passes=*/rows.columns() >= 128 && rows.rows() <= 2 * cache_columns);
  if (rows_for_median(options) > 0) result.kernel.bandwidth = median_bandwidth(context, found.sample);
  found.sample = DistanceSample();
  const Context rest = free.holding(found.tiles->held_bytes() + Basis::bytes(rows.rows(), model.tested + 3));
  const UnitKernel kernel(*found.tiles, result.kernel, model.units);

  const Totals totals(rest, kernel, model);
  result.total_ss = totals.trace - totals.intercept;
  result.strata_ss = totals.strata - totals.intercept;
  if (!std::isfinite(result.total_ss)) throw kernel_overflow_error(traits(options.kernel.kind).name);
  if (result.total_ss <= 100.0 * totals.rounding())
    throw input_error("the kernel sees no variation among the samples; check the data and the bandwidth");

  // A batch should take long beside the kernel values that each one computes again.
  const Index batch_width = std::min(cache_columns, std::max<Index>(1536, 8 * rows.columns()));
  const Projector project = [&](const Subspaces& spaces) {
    return kernel.project(rest, spaces, batch_width);
  };
  const Projections projections =
      bases ? project_bases(project, model, *bases, options)
            : project_levels(project, model, model.levels.front().value(), options, totals.intercept);
  result.residual_df = model.residual_freedom(projections.all.df);
  result.residual_ss = totals.trace - totals.strata - projections.all.ss;
  for (const Projections::OfTerm& term : projections.terms)
    result.terms.push_back(effect_of(term, result, totals.rounding(), options));
  warn_of_floor(result.terms.front(), *context.log, "association");
  add_spreads(rest, model, totals, options, result);
  return result;
}

MemoryPlan associate_memory(const Context& context, const Cohort& cohort, std::span<const Term> terms,
                            const AssociateOptions& options) {
  const TermModel model(cohort, terms, options.linear);
  const RowSource& rows = *cohort.values;
  const Index tiles = least_tile_bytes(context, rows.shape(), contrast_kernel(options.kernel).geometry()) +
                      distance_sample_bytes(std::min(rows.rows(), rows_for_median(options)));
  return {.input_bytes = rows.held_bytes(),
          .work_bytes = model_bytes(model, options) + model_pass_bytes(context, rows, model) + tiles,
          .remedy = "give a column of many levels as --strata"};
}

}  // namespace mmdkit::associate
