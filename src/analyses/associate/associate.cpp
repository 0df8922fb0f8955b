#include "analyses/associate/associate.hpp"

#include <cmath>

#include "analyses/associate/term_tests.hpp"
#include "base/exact_sum.hpp"

namespace mmdkit::associate {
namespace {

/// Flips need a vector for each level. A lone category of more levels than this is permuted by class.
constexpr Index most_flipped_levels = 256;
/// A stratum is small if it has at most this fraction of the subjects.
constexpr Index small_strata_in_all = 32;

bool is_permuted_by_class(const TermModel& model, const AssociateOptions& options) {
  return model.is_one_way() &&
         (options.null == TermNull::permutation ||
          (options.null == TermNull::automatic && model.width() >= most_flipped_levels));
}

bool has_unequal_replicates(const TermModel& model) {
  return std::ranges::min(model.units.sizes) < std::ranges::max(model.units.sizes);
}

/// The units that have signs of their own. Signs commute with centring in a class within which they are
/// constant. So a small stratum takes one sign and needs no indicator, and a large one has a sign for each
/// subject.
struct SignUnits {
  SignUnits(const TermModel& model, bool are_all_small) : independent(model.subjects) {
    std::vector<Index> subjects_in(model.peers.count());
    for (const Index unit : model.subjects.firsts()) ++subjects_in[model.peers.of[unit]];
    const auto is_large = [&](Index stratum) {
      return !are_all_small && subjects_in[stratum] * small_strata_in_all > model.subjects.count();
    };
    std::ranges::copy_if(indices({0, model.peers.count()}), std::back_inserter(large_strata), is_large);
    if (std::ssize(large_strata) == model.peers.count()) return;
    std::vector<double> parts(model.peers.items());
    for (Index unit = 0; unit < model.peers.items(); ++unit)
      parts[unit] = is_large(model.peers.of[unit]) ? static_cast<double>(model.subjects.of[unit]) : 0.0;
    independent = model.peers.split_by(parts);
  }

  [[nodiscard]] double effective_for(const Basis& own) const {
    std::vector<double> parts(independent.count());
    for (Index k = 0; k < own.size(); ++k) {
      for (Index unit = 0; unit < independent.items(); ++unit)
        parts[independent.of[unit]] += own[k][unit] * own[k][unit];
    }
    return effective_units(parts);
  }

  Classes independent;
  std::vector<Index> large_strata;
};

/// The sums of squares that follow from sums over classes.
class Totals {
 public:
  /// Adds what it needs to `wanted`, which holds the sums for any flips already.
  Totals(const TermModel& model, WantedSums& wanted)
      : each_(Classes::each_alone(model.units.count())),
        all_(Classes::all_in_one(model.units.count())),
        model_(model) {
    wanted.partitions = {&each_, &all_, model.strata.count() > 1 ? &model.strata : nullptr};
    for (const std::optional<Classes>& levels : model.levels) {
      if (levels) wanted.partitions.push_back(&*levels);
    }
    if (model.has_repeated_measures()) wanted.partitions.push_back(&model.subjects);
    wanted.with_trace_of_rows = !wanted.forms.empty() && has_unequal_replicates(model);
  }

  /// Takes the result of the pass. Throws an input error if it shows no variation.
  void take(UnitSums& sums, const Kernel& kernel) {
    sums_ = std::move(sums.partitions);
    const auto on_means = [](const Classes& classes, std::span<const double> within) {
      return Projection{total(classes.means(within)), classes.count()};
    };
    trace = on_means(each_, sums_[0]);
    intercept = on_means(all_, sums_[1]);
    strata = model_.strata.count() > 1 ? on_means(model_.strata, sums_[2]) : intercept;
    subjects = model_.has_repeated_measures() ? on_means(model_.subjects, sums_.back()) : trace;
    rounding = checked_rounding(trace.ss, intercept.ss, kernel);
    if (!has_unequal_replicates(model_)) return;
    const Classes& units = model_.units;
    const double of_means = std::inner_product(sums_[0].begin(), sums_[0].end(), units.sizes.begin(), 0.0);
    replicate_variance_ =
        std::max(sums.trace_of_rows - of_means, 0.0) / static_cast<double>(units.items() - units.count());
  }

  /// Each unit's variance over their mean. It has a part that all share, and that of the mean of its
  /// replicates. Together those come to the residual's mean square, or else the first part is 0.
  [[nodiscard]] std::vector<double> relative_variances(Projection residual) const {
    std::vector<double> variances(trace.df, 1.0);
    if (replicate_variance_ == 0.0 || residual.df == 0) return variances;
    for (Index unit = 0; unit < trace.df; ++unit)
      variances[unit] = replicate_variance_ / static_cast<double>(model_.units.sizes[unit]);
    const double of_replicates = total(variances) / static_cast<double>(trace.df);
    const double common = std::max(residual.ss / static_cast<double>(residual.df) - of_replicates, 0.0);
    for (double& variance : variances) variance = (common + variance) / (common + of_replicates);
    return variances;
  }

  /// Fills in the totals and the residuals, from the projection on all terms in each of the spaces.
  void divide(std::span<const Projection> wholes, AssociateResult& result) const {
    result.total = trace - intercept;
    result.strata_ss = strata.ss - intercept.ss;
    result.residual = trace - (model_.peers.count() > 1 ? strata : intercept) - wholes.front();
    if (model_.has_repeated_measures()) result.residual_within = trace - subjects - wholes.back();
  }

  /// The sums behind the spread of the k-th tested category.
  [[nodiscard]] SpreadSums spread_sums(const Classes& levels, Index k) const {
    return {levels, sums_[0], sums_[3 + k], rounding / static_cast<double>(trace.df)};
  }

  Projection trace;
  Projection intercept;
  Projection strata;
  Projection subjects;
  /// The rounding error of a sum of squares.
  double rounding = 0.0;

 private:
  Classes each_;
  Classes all_;
  const TermModel& model_;
  std::vector<std::vector<double>> sums_;
  /// The variance of a row about the mean of its unit. It is 0 if all units have as many rows.
  double replicate_variance_ = 0.0;
};

void set_sizes(TermEffect& effect, const TermSums& sums, Projection residual, const AssociateResult& result,
               double rounding) {
  const double noise = static_cast<double>(sums.own.df) * residual.ss / static_cast<double>(residual.df);
  effect.df = sums.own.df;
  effect.ss = sums.own.ss;
  effect.r2 = sums.own.ss / result.total.ss;
  effect.r2_adjusted = (sums.own.ss - noise) / result.total.ss;
  effect.f = residual.ss > rounding ? sums.own.ss / noise : not_a_number;
  effect.residual_df = residual.df;
  effect.df_alone = sums.alone.df;
  effect.r2_alone = sums.alone.ss / result.total.ss;
}

/// Collective.
void add_spreads(const Context& context, const TermModel& model, const Totals& totals,
                 const AssociateOptions& options, AssociateResult& result) {
  Index categories = 0;
  for (Index term = 0; term < model.tested; ++term) {
    const std::optional<Classes>& levels = model.levels[term];
    if (!levels) continue;
    // Units that share a subject and a level are no independent evidence of that level's spread.
    const bool is_tested = model.carriers_of(term).count() == model.units.count();
    Spread& spread = result.terms[term].spread.emplace(test_spread(
        context.within(fmt::format("dispersion {}/", term)), totals.spread_sums(*levels, categories++),
        model.centring_of(term), is_tested ? options.permutations : 0, options.seed));
    spread.reject = rejects(spread.p_value.value_or(not_a_number), options.alpha);
  }
}

/// The shapes that set the memory.
struct ModelSizes {
  ModelSizes(const TermModel& model, const AssociateOptions& options)
      : by_class(is_permuted_by_class(model, options)),
        width(by_class ? 1 : model.width() + std::min(model.peers.count(), small_strata_in_all)),
        vectors(model.has_repeated_measures() ? 2 * width : width),
        partitions(
            4 + std::ranges::count_if(model.levels, [](const auto& levels) { return levels.has_value(); })) {}

  bool by_class;
  /// The most vectors of one space, and of all.
  Index width;
  Index vectors;
  Index partitions;
};

/// The memory that is held from first to last: the model, its spaces, and what stays of the sums and draws.
Index model_bytes(const TermModel& model, const AssociateOptions& options) {
  const ModelSizes sizes(model, options);
  const Index of_model = std::ssize(model.variables) + std::ssize(model.terms) + model.tested;
  return Basis::bytes(model.units.items(), sizes.vectors + 2 * of_model + 2 * sizes.partitions + 16) +
         Basis::bytes(sizes.width, 6 * sizes.vectors) +
         5 * model.tested * options.permutations * Index{sizeof(Projection)};
}

/// Collective. The least memory for the passes, beside their tiles.
Index model_pass_bytes(const Context& context, const RowSource& rows, const TermModel& model,
                       const AssociateOptions& options) {
  const ModelSizes sizes(model, options);
  const Grid grid(rows.rows(), rows.columns());
  const Index permuted = UnitKernel::projection_bytes(context, grid, sizes.width) +
                         Basis::bytes(model.units.count(), sizes.by_class ? 0 : permuted_vectors(model));
  if (sizes.by_class || options.null == TermNull::permutation)
    return std::max(permuted, UnitKernel::sum_bytes(context, grid, sizes.partitions, 0, 0, 0));
  const Index forms = std::min(model.tested, terms_in_pass);
  const Index blocks = std::min(model.subjects.count(), most_blocks);
  const Index flipped =
      UnitKernel::sum_bytes(context, grid, sizes.partitions + sizes.vectors, forms,
                            2 * std::min(sizes.width, forms * model.widest_term()), blocks) +
      FlipForms::bytes(blocks, sizes.width, context.comm.max(context.threads));
  return std::max(permuted, flipped);
}

}  // namespace

void validate(const AssociateOptions& options) {
  validate(PermutationOptions{options.permutations, options.alpha});
  validate(options.kernel);
}

AssociateResult associate(const Context& context, const SourcePointer& rows, const TermModel& model,
                          const AssociateOptions& options) {
  validate(options);
  const Context free = context.holding(rows->held_bytes() + model_bytes(model, options));
  const SignUnits signs(model, options.strata_are_subjects);
  std::optional<ModelSpaces> spaces;
  if (!is_permuted_by_class(model, options)) spaces.emplace(context, model, signs.large_strata);

  AssociateResult result{.terms = std::vector<TermEffect>(model.tested)};
  std::vector<Index> flipped;
  std::vector<Index> permuted;
  for (Index term = 0; term < model.tested; ++term) {
    TermEffect& effect = result.terms[term];
    if (spaces) effect.effective_units = signs.effective_for(spaces->vectors_of(term));
    // Signs that follow the levels of a term between subjects leave its span as it was. Each further degree
    // of freedom therefore takes the place of a unit.
    const Index spent = spaces && !model.is_within[term] ? spaces->own[term].size() - 1 : 0;
    effect.null = null_for(options.null, suits_flips(effect.effective_units - static_cast<double>(spent)));
    (effect.null == TermNull::flips ? flipped : permuted).push_back(term);
  }

  const Classes blocks = flipped.empty() || options.permutations == 0
                             ? Classes::all_in_one(model.units.count())
                             : random_blocks(signs.independent, options.seed);
  const BlockedRows order(Classes(items_at(blocks.of, model.units.of)));
  const KernelTiles table(free.holding(model_pass_bytes(context, *rows, model, options)), rows, order.rows,
                          options.kernel, options.seed);
  result.kernel = table.kernel;
  const Context rest = free.holding(table.tiles->held_bytes());
  const UnitKernel kernel(table, Classes(items_at(model.units.of, order.rows)), order.starts);

  WantedSums wanted;
  std::optional<FlippedTerms> flips;
  if (spaces && !flipped.empty())
    flips.emplace(*spaces, blocks, TermDraws{kernel, flipped, options.permutations, options.seed}, wanted);
  Totals totals(model, wanted);
  UnitSums sums = kernel.add_up(rest, "class sums", wanted);
  totals.take(sums, result.kernel);

  std::vector<TermSums> found(model.tested);
  if (flips) {
    totals.divide(flips->wholes(sums), result);
    const std::array variances{totals.relative_variances(result.residual_of(false)),
                               totals.relative_variances(result.residual_of(true))};
    const std::vector<TermSums> tested = flips->test(rest, std::move(sums), variances, totals.rounding);
    for (std::size_t i = 0; i < tested.size(); ++i) found[flipped[i]] = tested[i];
  }
  std::vector<Projection> wholes;
  const TermDraws draws{kernel, permuted, options.permutations, options.seed};
  std::vector<PermutedTerm> drawn;
  if (!spaces) {
    drawn = {permute_levels(rest, model.levels.front().value(), draws, rows->columns(), totals.intercept)};
    wholes = {drawn.front().alone};
  } else if (!permuted.empty()) {
    drawn = permute_terms(rest.holding(Basis::bytes(model.units.count(), permuted_vectors(model))), *spaces,
                          draws, rows->columns(), wholes);
  }
  if (!flips) totals.divide(wholes, result);
  for (std::size_t i = 0; i < drawn.size(); ++i)
    found[permuted[i]] = drawn[i].test(result.residual_of(model.is_within[permuted[i]]), totals.rounding);
  for (Index term = 0; term < model.tested; ++term) {
    set_sizes(result.terms[term], found[term], result.residual_of(model.is_within[term]), result,
              totals.rounding);
    static_cast<Verdict&>(result.terms[term]) = found[term].evidence.verdict(options.alpha);
    if (result.terms[term].reject) warn_of_floor(result.terms[term], *context.log, "association");
  }
  add_spreads(rest, model, totals, options, result);
  return result;
}

Index associate_bytes(const Context& context, const RowSource& rows, const TermModel& model,
                      const AssociateOptions& options) {
  return model_bytes(model, options) + model_pass_bytes(context, rows, model, options) +
         KernelTiles::bytes(context, rows, options.kernel);
}

}  // namespace mmdkit::associate
