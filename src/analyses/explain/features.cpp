#include "analyses/explain/features.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analyses/explain/line_draws.hpp"
#include "base/text.hpp"
#include "engine/line/line_median.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit {
namespace {

/// Up to here the tiles are as quick as LineTests.
constexpr Index most_rows_for_tiles = 500;

/// What some features found. A checkpoint holds these, so their extent depends on the data's shape alone.
struct Findings {
  std::vector<FeatureEffect> effects;
  /// For each feature, the least standardised statistic that ties with its observed one.
  std::vector<double> least_z;
  /// For each labeling, the largest standardised statistic of any feature.
  std::vector<double> largest_z;

  void absorb(const Findings& other) {
    effects.insert(effects.end(), other.effects.begin(), other.effects.end());
    least_z.insert(least_z.end(), other.least_z.begin(), other.least_z.end());
    largest_z.resize(other.largest_z.size(), -HUGE_VAL);
    for (std::size_t b = 0; b < largest_z.size(); ++b)
      largest_z[b] = std::max(largest_z[b], other.largest_z[b]);
  }

  template <typename Archive>
  void fields(Archive& archive) {
    archive(effects, least_z, largest_z);
  }
};

template <typename Task>
Findings gather_findings(const Context& context, const Tasks& tasks, const Task& task) {
  Findings all;
  for (const Findings& part : share_tasks<Findings>(context, tasks, task)) all.absorb(part);
  return all;
}

class FeatureTester {
 public:
  FeatureTester(const Context& context, const Design& design, const Labelings& labelings,
                const ExplainOptions& options, Index features)
      : design_(design), labelings_(labelings), options_(options), grid_(design.rows(), 1) {
    const Index rows = design.rows();
    const bool on_line =
        options.kernel.kind == KernelKind::gaussian && !design.has_subjects() && rows > most_rows_for_tiles;
    // A task cannot be stopped, so one that would take many seconds goes to all ranks together.
    in_turn_ =
        !on_line &&
        std::pow(static_cast<double>(rows), 2) * static_cast<double>(80 + labelings.count()) / 4.0 > 1e11;
    held_bytes_ = std::min(features, block_features()) * rows * Index{sizeof(double)} +
                  (on_line ? LineTests::held_bytes(rows, labelings.count()) : 0);
    const Index task_bytes =
        on_line ? LineTests::working_bytes(rows)
                : KernelSumsPass::bytes(Context(), grid_, labelings.count(), 1) + 48 * (rows + max_tile_side);
    context.require(held_bytes_ + (in_turn_ ? 0 : context.comm.max(context.threads) * task_bytes),
                    "use fewer threads or permutations");
    if (on_line) context.comm.all_or_none([&] { line_tests_.emplace(design, labelings); });
  }

  [[nodiscard]] Index block_features() const {
    return std::clamp<Index>((Index{1} << 19) / design_.rows(), 32, 4096);
  }

  /// Collective.
  [[nodiscard]] Findings test_block(const Context& context, const RowSource& rows, Range block) const {
    Matrix values;
    context.comm.all_or_none([&] { values = Matrix(design_.rows(), block.size()); });
    fetch_rows(context.comm, rows, indices({0, design_.rows()}), block, values.view());
    const Index step = std::max<Index>(1, 4096 / design_.rows());
    const Tasks tasks{step == 1 ? "features" : "batches of features", divide_up(block.size(), step),
                      in_turn_};
    return gather_findings(context.holding(held_bytes_), tasks, [&](Index task, const Context& team) {
      const Range run = intersect({task * step, (task + 1) * step}, {0, block.size()});
      return test_run(team, values.view().block({0, values.rows()}, run), block.begin + run.begin);
    });
  }

 private:
  [[nodiscard]] Findings test_run(const Context& context, MatrixView values, Index first_feature) const {
    std::optional<LabelBlock> labels;
    if (!line_tests_) labels.emplace(context, grid_, design_, labelings_);
    Findings all;
    for (Index j = 0; j < values.columns; ++j) {
      const Matrix column(values.block({0, values.rows}, {j, j + 1}));
      all.absorb(test_one(context, column, first_feature + j, labels ? &*labels : nullptr));
    }
    return all;
  }

  [[nodiscard]] Findings test_one(const Context& context, const Matrix& column, Index feature,
                                  const LabelBlock* labels) const {
    const KernelOptions& chosen = options_.kernel;
    const double sigma =
        traits(chosen.kind).has_bandwidth() ? line_median(column.values(), options_.seed) : not_a_number;
    Measurement found;
    if (line_tests_) {
      found = line_tests_->measure(column.values(), sigma);
    } else {
      const Kernel kernel = contrast_kernel(chosen, sigma);
      const SourcePointer source = view_source(column.view());
      const auto tiles = row_tiles(context, source, make_metric(context, *source, kernel.geometry()));
      found = std::move(measure(context, *tiles,
                                {design_, labelings_, default_contrast(design_), options_.alpha, labels},
                                std::array{PassKernel{kernel}})
                            .front());
    }
    Findings one{
        {{feature, sigma, found.estimate.mmd2, found.estimate.statistic, mean_difference(column.values())}}};
    if (labelings_.count() == 0) return one;
    one.effects.front().p_value = found.draws.p_value();
    if (options_.adjust != FeatureAdjust::maxt) return one;
    NullDraws z = found.draws.standardised();
    one.least_z = {z.statistics.front() - z.tolerance};
    one.largest_z = std::move(z.statistics);
    return one;
  }

  [[nodiscard]] double mean_difference(std::span<const double> values) const {
    std::array<long double, 2> sums{};
    for (Index row = 0; row < design_.rows(); ++row)
      sums[row < design_.m() ? 0 : 1] += design_.weight_of(row) * (values[row] - values.front());
    return static_cast<double>(sums[0] / design_.m_units() - sums[1] / design_.n_units());
  }

  const Design& design_;
  const Labelings& labelings_;
  const ExplainOptions& options_;
  Grid grid_;
  std::optional<LineTests> line_tests_;
  bool in_turn_ = false;
  Index held_bytes_ = 0;
};

/// Westfall and Young's single step.
void adjust_by_largest(Findings& found) {
  std::ranges::sort(found.largest_z);
  for (std::size_t j = 0; j < found.effects.size(); ++j) {
    const auto as_large = found.largest_z.end() - std::ranges::lower_bound(found.largest_z, found.least_z[j]);
    FeatureEffect& effect = found.effects[j];
    effect.p_adjusted =
        std::max(effect.p_value, static_cast<double>(as_large) / static_cast<double>(found.largest_z.size()));
  }
}

void adjust_for_discoveries(Log& log, std::vector<FeatureEffect>& effects, const Labelings& labelings,
                            double alpha) {
  std::vector<double> p_values(effects.size());
  std::ranges::transform(effects, p_values.begin(), &FeatureEffect::p_value);
  const std::vector<double> adjusted = adjust_p_values(p_values, Adjust::bh);
  for (std::size_t j = 0; j < effects.size(); ++j) effects[j].p_adjusted = adjusted[j];
  const double smallest = labelings.smallest_p_value();
  const auto needed = static_cast<Index>(std::ceil(smallest * static_cast<double>(effects.size()) / alpha));
  if (labelings.exact() || smallest > alpha || std::ranges::min(adjusted) <= alpha ||
      std::ranges::min(p_values) > smallest)
    return;
  log.warn(fmt::format(
      "with {} a feature only passes the correction if about {} reach the smallest possible p-value; to find "
      "a few strong ones, give --adjust maxt or more --permutations",
      count_of(labelings.count() - 1, "permutation"), with_commas(needed)));
}

}  // namespace

std::vector<FeatureEffect> test_features(const Context& context, const RowSource& rows, const Design& design,
                                         const ExplainOptions& options) {
  const Labelings labelings(design, options.permutations, options.seed);
  const Context rest = context.holding(rows.held_bytes() + 3 * rows.columns() * Index{sizeof(FeatureEffect)});
  const FeatureTester tester(rest, design, labelings, options, rows.columns());
  const Index step = tester.block_features();
  Findings found =
      gather_findings(rest, {"blocks of features", divide_up(rows.columns(), step), /*in_turn=*/true},
                      [&](Index block, const Context& team) {
                        return tester.test_block(
                            team, rows, intersect({block * step, (block + 1) * step}, {0, rows.columns()}));
                      });
  if (labelings.count() > 0) {
    if (options.adjust == FeatureAdjust::maxt) adjust_by_largest(found);
    if (options.adjust == FeatureAdjust::bh)
      adjust_for_discoveries(*context.log, found.effects, labelings, options.alpha);
  }
  for (FeatureEffect& effect : found.effects) effect.reject = rejects(effect.p_adjusted, options.alpha);
  std::ranges::stable_sort(found.effects, std::greater(), &FeatureEffect::statistic);
  return std::move(found.effects);
}

}  // namespace mmdkit
