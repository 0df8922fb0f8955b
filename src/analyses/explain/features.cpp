#include <fmt/core.h>

#include <cmath>

#include "analyses/explain/explain.hpp"
#include "analyses/explain/line_draws.hpp"
#include "analyses/twosample/many/driver.hpp"
#include "base/exact_sum.hpp"
#include "base/text.hpp"
#include "data/sources/views.hpp"
#include "engine/line/line_median.hpp"
#include "inference/combining.hpp"
#include "inference/corrections.hpp"
#include "inference/driver.hpp"

namespace mmdkit::explain {
namespace {

/// Up to this many rows, the tiles are as quick as LineTests.
constexpr Index most_rows_for_tiles = 500;

/// After the first round, a feature that so many draws have reached draws no further. Its p-value is then
/// clear of the floor, and thousands of features that do not differ would otherwise take most of the time.
constexpr Index settling_draws = 8;

/// What some features found. A checkpoint holds these, so their extent depends on the data's shape alone.
struct Findings {
  std::vector<FeatureEffect> effects;
  /// The largest standardised statistics, which are kept only for the maxt correction.
  LargestZ z;

  void absorb(const Findings& other) {
    effects.insert(effects.end(), other.effects.begin(), other.effects.end());
    z.merge(other.z);
  }

  auto fields() { return MMDKIT_NAMED(effects, z); }
};

template <typename Task>
Findings gather_findings(const Context& context, const Tasks& tasks, const Task& task) {
  Findings all;
  const std::vector<Findings> parts = distribute_tasks<Findings>(context, tasks, task);
  all.effects.reserve(parts.size() * parts.front().effects.size());
  for (const Findings& part : parts) all.absorb(part);
  return all;
}

/// The mean of a feature that is mostly 0 lies just beside 0. If cells were filled with it, that gap can
/// become the median, and the test would then be one of which cells were missing.
double feature_bandwidth(std::span<const double> values, const ExplainOptions& options) {
  const double median = line_median(values, options.seed);
  if (!options.has_filled_cells) return median;
  const auto [least, most] = std::ranges::minmax(values);
  if (least == most) return median;
  const double mean = total(values) / static_cast<double>(values.size());
  const double slack = 1e-9 * (most - least);
  std::vector<double> measured;
  std::ranges::copy_if(values, std::back_inserter(measured),
                       [&](double value) { return std::abs(value - mean) > slack; });
  const double of_measured = measured.size() < values.size() ? line_median(measured, options.seed) : median;
  return median < 0.5 * of_measured ? of_measured : median;
}

Index block_features(Index rows) { return std::clamp<Index>((Index{1} << 19) / rows, 32, 4096); }

bool tests_on_line(const Design& design, const ExplainOptions& options) {
  return options.kernel.kind == KernelKind::gaussian && design.rows() > most_rows_for_tiles;
}

/// A kernel between subjects barely sees a change that is small beside their differences. So in a paired
/// design each feature's test also looks at its mean change within them.
twosample::Views feature_views(const Design& design, const ExplainOptions& options) {
  if (!design.has_pairs() || tests_on_line(design, options) ||
      !twosample::asked_views(options, options.kernel).has(ViewKind::features) ||
      options.adjust == FeatureAdjust::maxt)
    return {ViewKind::kernel};
  return twosample::Views{ViewKind::kernel, ViewKind::features}.suiting(design, 1);
}

twosample::KernelPlan feature_plan(const Design& design, const ExplainOptions& options) {
  return twosample::KernelPlan(options.kernel, feature_views(design, options));
}

/// The largest statistic needs every feature under every labeling.
Index enough_reached(const ExplainOptions& options) {
  return options.adjust == FeatureAdjust::bh ? options.enough_reached : 0;
}

/// On the line, a draw costs so little that only subjects are binned, and each pair of bins costs more.
PermutationOptions feature_draws(const Design& design, const ExplainOptions& options) {
  constexpr Index bins_on_line = 256;
  PermutationOptions draws = options;
  if (!tests_on_line(design, options)) return draws;
  draws.bins = design.has_subjects() && design.units() > bins_on_line ? bins_on_line : 0;
  if (twosample::faster_test_obstacle(design, draws)) draws.bins = 0;
  return draws;
}

/// The memory of a block of features, and of what their tests have in common.
Index tester_bytes(const Design& design, const ExplainOptions& options, Index features) {
  const Index rows = design.rows();
  const DrawPlan plan = DrawPlan::random(options.permutations, enough_reached(options));
  return std::min(features, block_features(rows)) * rows * Index{sizeof(double)} +
         (tests_on_line(design, options) ? LineTests::held_bytes(rows, plan) : 0);
}

twosample::TestShape feature_shape(const Design& design, const ExplainOptions& options) {
  return {{design.rows(), 1},
          design.has_strata() || design.has_subjects(),
          design.has_subjects() ? design.units() : 0,
          enough_reached(options) > 0};
}

class FeatureTester {
 public:
  FeatureTester(const Context& context, const Design& design, const ExplainOptions& options, Index features)
      : design_(design),
        options_(options),
        plan_(feature_plan(design, options)),
        labelings_(design, plan_, feature_draws(design, options), enough_reached(options)),
        held_bytes_(tester_bytes(design, options, features)) {
    context.comm.all_or_none([&] {
      if (features > 1) labelings_->keep_first((context.memory_bytes - held_bytes_) / 16);
      if (tests_on_line(design, options)) line_tests_.emplace(request());
    });
  }

  [[nodiscard]] const DrawPlan& plan() const { return *labelings_; }

  /// Collective.
  [[nodiscard]] Findings test_block(const Context& context, const RowSource& rows, Range block) const {
    Matrix values;
    context.comm.all_or_none([&] { values = Matrix(design_.rows(), block.size()); });
    fetch_rows(context.comm, rows, indices({0, design_.rows()}), block, values.view());
    const Index step = std::max<Index>(1, 4096 / design_.rows());
    const Context rest = context.holding(held_bytes_);
    const Index count = divide_up(block.size(), step);
    Tasks tasks = twosample::tasks_of_tests(rest, step == 1 ? "features" : "batches of features", count,
                                            size_of_tests(feature_shape(design_, options_), plan_, options_));
    // A test on the line has no tiles to distribute, and one of few rows would spend its time on messages.
    if (line_tests_ || design_.rows() <= most_rows_for_tiles) tasks.in_turn = false;
    if (line_tests_) tasks.thread_bytes = LineTests::working_bytes(design_);
    return gather_findings(rest, tasks, [&](Index task, const Context& team) {
      const Range run = intersect({task * step, (task + 1) * step}, {0, block.size()});
      Findings all;
      for (Index j = run.begin; j < run.end; ++j)
        all.absorb(
            test_one(team, Matrix(values.view().block({0, values.rows()}, {j, j + 1})), block.begin + j));
      return all;
    });
  }

 private:
  /// A single feature's diagonal adds little noise, and the line has no sums for centring strata.
  [[nodiscard]] twosample::MeasureRequest request() const {
    const bool keeps_diagonal = design_.has_strata() && !design_.has_subjects();
    return {.design = design_,
            .labelings = *labelings_,
            .alpha = options_.alpha,
            .contrast = keeps_diagonal ? Contrast::centred : Contrast::unbiased,
            .bins = labelings_.bins()};
  }

  [[nodiscard]] Findings test_one(const Context& context, const Matrix& column, Index feature) const {
    const KernelOptions& chosen = options_.kernel;
    const double sigma =
        traits(chosen.kind).has_bandwidth() ? feature_bandwidth(column.values(), options_) : not_a_number;
    Measurement found;
    if (line_tests_) {
      found = line_tests_->measure(context, request(), column.values(), sigma);
    } else {
      const twosample::KernelPlan kernel(std::array{contrast_kernel(chosen, sigma)}, plan_.views());
      found =
          std::move(measure_rows(context, {view_source(column.view())}, request(), kernel, options_).front());
    }
    Findings one{{{feature, sigma, found.estimate.mmd2, found.estimate.statistic,
                   mean_difference(design_, column.values())}}};
    one.effects.front().difference = found.estimate.difference.value_or(not_a_number);
    one.effects.front().share = found.estimate.share.value_or(not_a_number);
    if (plan().count == 0) return one;
    const Tally tally = found.deciding_draws().tally(plan());
    one.effects.front().p_value = tally.p_value();
    one.effects.front().z = (found.views.empty() ? tally.z() : found.views.front().z).value_or(not_a_number);
    if (options_.adjust == FeatureAdjust::maxt) one.z.add(found.draws);
    return one;
  }

  const Design& design_;
  const ExplainOptions& options_;
  twosample::KernelPlan plan_;
  twosample::TestLabelings labelings_;
  std::optional<LineTests> line_tests_;
  Index held_bytes_;
};

/// Returns whether the floor of the p-values keeps all features from being rejected.
bool adjust_features(Log& log, Findings& found, const DrawPlan& labelings, const ExplainOptions& options) {
  std::vector<double> p_values(found.effects.size());
  std::ranges::transform(found.effects, p_values.begin(), &FeatureEffect::p_value);
  const bool by_largest = options.adjust == FeatureAdjust::maxt;
  const std::vector<double> adjusted =
      by_largest ? found.z.adjust(p_values) : adjust_p_values(p_values, Adjust::bh);
  for (std::size_t j = 0; j < adjusted.size(); ++j) {
    found.effects[j].p_adjusted = adjusted[j];
    found.effects[j].reject = rejects(adjusted[j], options.alpha);
  }

  const double smallest = labelings.smallest_p_value();
  if (!rejects(smallest, options.alpha)) return true;
  if (by_largest || std::ranges::min(p_values) > smallest ||
      rejects(std::ranges::min(adjusted), options.alpha))
    return false;
  if (labelings.exact) return true;
  const double needed = std::ceil(smallest * static_cast<double>(p_values.size()) / options.alpha);
  log.warn(
      fmt::format("with {} a feature only passes the correction if about {} reach the smallest possible "
                  "p-value; to find a few strong ones, give --adjust maxt or leave out --permutations",
                  count_of(labelings.count - 1, "permutation"), with_commas(static_cast<Index>(needed))));
  return true;
}

/// Collective. Tests all features, a block at a time, and returns their findings in the features' order. It
/// also gives the plan of their draws.
Findings test_blocks(const Context& context, const RowSource& rows, const Design& design,
                     const ExplainOptions& options, DrawPlan& plan) {
  const FeatureTester tester(context, design, options, rows.columns());
  plan = tester.plan();
  const Index step = block_features(design.rows());
  return gather_findings(context,
                         {.key = "blocks of features",
                          .count = divide_up(rows.columns(), step),
                          .in_turn = true,
                          .are_alike = true},
                         [&](Index block, const Context& team) {
                           return tester.test_block(
                               team, rows,
                               intersect({block * step, (block + 1) * step}, {0, rows.columns()}));
                         });
}

/// Collective. Tests the open features again with more draws, as DrawingOn says.
void draw_on_features(const Context& context, const SourcePointer& rows, const Design& design,
                      ExplainOptions options, std::vector<FeatureEffect>& effects, DrawPlan& plan) {
  std::vector<Index> open = indices({0, std::ssize(effects)});
  for (DrawingOn rounds(options, Adjust::bh, std::ssize(open)); !plan.exact;) {
    if (!rounds.goes_on(
            open, [&](Index j) { return effects[j].p_value; }, settling_draws))
      return;
    options.permutations = rounds.draws();
    options.enough_reached = settling_draws;
    const Findings again =
        test_blocks(context.within(rounds.key()), *select_columns(rows, open), design, options, plan);
    for (std::size_t i = 0; i < open.size(); ++i) effects[open[i]].p_value = again.effects[i].p_value;
  }
}

/// Under its own bandwidth a feature's difference has no unit. Among a handful of rows it then favours a tiny
/// change that happens to be tidy, so there the size of the change decides.
void put_strongest_first(std::vector<FeatureEffect>& effects, bool is_small_study) {
  std::ranges::stable_sort(effects, std::greater(), [&](const FeatureEffect& effect) {
    const double size = std::isnan(effect.difference) ? effect.statistic : effect.difference;
    return is_small_study ? std::tuple(-effect.p_value, std::abs(effect.mean_difference), size)
                          : std::tuple(0.0, 0.0, size);
  });
}

}  // namespace

FeatureTests test_features(const Context& context, const SourcePointer& rows, const Design& design,
                           const ExplainOptions& options) {
  const Context rest =
      context.holding(rows->held_bytes() + 2 * rows->columns() * Index{sizeof(FeatureEffect)});
  DrawPlan plan;
  Findings found = test_blocks(rest, *rows, design, options, plan);
  const bool is_small_study = plan.exact;
  if (options.adjust == FeatureAdjust::bh) draw_on_features(rest, rows, design, options, found.effects, plan);
  const bool are_untestable = plan.count > 0 && adjust_features(*context.log, found, plan, options);
  put_strongest_first(found.effects, is_small_study);
  return {std::move(found.effects), are_untestable, is_small_study};
}

}  // namespace mmdkit::explain
