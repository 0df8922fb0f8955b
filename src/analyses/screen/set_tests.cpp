#include <cmath>

#include "analyses/screen/one_test.hpp"
#include "analyses/twosample/sums/kernel_plan.hpp"
#include "base/random.hpp"
#include "data/sources/scan.hpp"
#include "data/sources/views.hpp"

namespace mmdkit {
namespace {

/// Sets share their random sets while the largest is at most this many times the smallest.
constexpr double widest_size_ratio = 1.3;

/// The rows of one test, of which many sets of features are taken. Every rank keeps them if they fit.
class SetRows {
 public:
  SetRows(const Context& context, const Cohort& cohort, const Subset& subset)
      : source_(select_rows(cohort.values, subset.rows)) {
    const Index bytes = source_->rows() * source_->columns() * Index{sizeof(double)};
    if (bytes <= context.memory_bytes / 2) values_ = copy_rows(context, *cohort.values, subset.rows);
  }

  [[nodiscard]] bool local() const { return values_.rows() > 0; }
  [[nodiscard]] Index held_bytes() const { return std::ssize(values_.values()) * Index{sizeof(double)}; }
  [[nodiscard]] Index features() const { return source_->columns(); }

  [[nodiscard]] SourcePointer select(std::span<const Index> features) const {
    if (!local()) return select_columns(source_, {features.begin(), features.end()});
    Matrix chosen(values_.rows(), std::ssize(features));
    for (Index i = 0; i < chosen.rows(); ++i)
      std::ranges::transform(features, chosen.row(i).begin(), [&](Index j) { return values_(i, j); });
    return matrix_source(std::move(chosen));
  }

 private:
  SourcePointer source_;
  Matrix values_;
};

/// Without its held bytes, which the callers' contexts count.
SourcePointer first_columns(const SourcePointer& source, Index count) {
  return make_source({source->rows(), count, 0, source->root_only()},
                     std::bind_front(&RowSource::read, source));
}

struct SetScreen {
  const Design& design;
  const ScreenOptions& options;
  const SetRows& rows;

  [[nodiscard]] Measurement measure(const Context& team, const MeasureRequest& request,
                                    const SourcePointer& values, Index features) const {
    const KernelPlan plan(options.kernel);
    return std::move(measure_rows(team, first_columns(values, features), request, plan, options).front());
  }
};

std::vector<TestOutcome> test_each_set(const Context& context, const SetScreen& screen,
                                       std::span<const FeatureSet> sets, const TestOutcome& common) {
  const ScreenOptions& options = screen.options;
  TestSize size{screen.design.rows(), 1, options.permutations + 1, 1, screen.rows.local()};
  for (const FeatureSet& set : sets) size.features = std::max(size.features, std::ssize(set.features));
  // With few rows, drawing the labelings would be much of each test. Those of the longest pass are shared.
  const Grid grid(size.rows, 1);
  const Labelings all(screen.design, options.permutations, options.seed);
  std::optional<LabelBlock> labels;
  if (grid.tile_rows() <= 4 && LabelBlock::bytes_per_tile(grid, all.count()) <= context.memory_bytes / 64)
    labels.emplace(Context{.threads = context.threads}, grid, screen.design, all);

  return share_tests<TestOutcome>(context, "sets", std::ssize(sets), size, [&](Index i, const Context& team) {
    const SourcePointer values = screen.rows.select(sets[i].features);
    return test_in_passes(team, screen.design, options, common,
                          [&](const Context& pass, MeasureRequest request) {
                            if (labels && pass.comm.size() == 1 && request.labelings.count() == all.count())
                              request.labels = &*labels;
                            return screen.measure(pass, request, values, values->columns());
                          });
  });
}

/// The size of the random sets that stand for each size of a set: the middle of a narrow class.
std::map<Index, Index> random_sizes(std::vector<Index> sizes) {
  std::ranges::sort(sizes);
  std::map<Index, Index> stand_ins;
  for (auto first = sizes.begin(); first != sizes.end();) {
    const auto end = std::upper_bound(first, sizes.end(),
                                      static_cast<Index>(widest_size_ratio * static_cast<double>(*first)));
    const Index middle = std::llround(std::sqrt(static_cast<double>(*first) * static_cast<double>(end[-1])));
    for (; first != end; ++first) stand_ins[*first] = middle;
  }
  return stand_ins;
}

/// The difference on the first features of one random order, for each of the ascending sizes.
std::vector<double> random_differences(const Context& team, const SetScreen& screen, Index number,
                                       std::span<const Index> sizes) {
  Stream random(screen.options.seed, "random sets", number);
  std::vector<Index> order = indices({0, screen.rows.features()});
  for (Index i = 0; i < sizes.back(); ++i)
    std::swap(order[i], order[i + random.below(std::ssize(order) - i)]);
  const Labelings none(screen.design, 0, 0);
  const MeasureRequest request{screen.design, none, default_contrast(screen.design), screen.options.alpha};
  const SourcePointer values = screen.rows.select(std::span(order).first(sizes.back()));
  std::vector<double> differences;
  for (const Index size : sizes) {
    Context part = team;
    part.journal = team.journal.within(std::to_string(size) + '/');
    const Measurement found = screen.measure(part, request, values, size);
    differences.push_back(found.estimate.difference.value_or(not_a_number));
  }
  return differences;
}

void add_competitive(const Context& context, const SetScreen& screen, std::span<const FeatureSet> sets,
                     std::span<TestOutcome> outcomes) {
  std::vector<Index> set_sizes;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    if (!std::isnan(outcomes[i].difference)) set_sizes.push_back(std::ssize(sets[i].features));
  }
  if (set_sizes.empty()) return;
  const std::map<Index, Index> stand_ins = random_sizes(set_sizes);
  std::vector<Index> sizes;
  for (const auto& [size, stand_in] : stand_ins) {
    if (sizes.empty() || sizes.back() != stand_in) sizes.push_back(stand_in);
  }
  const TestSize size{screen.design.rows(), std::reduce(sizes.begin(), sizes.end()), 0, std::ssize(sizes),
                      screen.rows.local()};
  const auto differences = share_tests<std::vector<double>>(
      context, "random sets", screen.options.random_sets, size,
      [&](Index number, const Context& team) { return random_differences(team, screen, number, sizes); });

  for (std::size_t i = 0; i < sets.size(); ++i) {
    const double own = outcomes[i].difference;
    if (std::isnan(own)) continue;
    const Index column = std::ranges::find(sizes, stand_ins.at(std::ssize(sets[i].features))) - sizes.begin();
    // A random set of the same features adds them up in another order.
    const double tolerance = screen.options.precision == Precision::float64 ? 1e-9 : 1e-4;
    Tally tally(own, tolerance * std::abs(own));
    tally.add(own);
    for (const std::vector<double>& random : differences) tally.add(random[column]);
    outcomes[i].p_competitive = tally.p_value();
  }
}

}  // namespace

std::vector<TestOutcome> test_sets(const Context& context, const Screening& screening,
                                   const TestedRows& sides, std::span<const FeatureSet> sets) {
  const ScreenOptions& options = screening.options;
  const Subset subset = sides.subset();
  const Design design = screening.design(subset);
  const TestOutcome common = screening.outcome_of(design, sides);
  std::vector<TestOutcome> outcomes(sets.size(), common);
  if (!common.obstacle.empty()) return outcomes;

  Index features = 1;
  for (const FeatureSet& set : sets) features = std::max(features, std::ssize(set.features));
  const SetRows rows(context.holding(screen_test_bytes(context, screening, design.rows(), features)),
                     screening.cohort, subset);
  const Context rest = context.holding(rows.held_bytes());
  const SetScreen screen{design, options, rows};
  outcomes = test_each_set(rest, screen, sets, common);
  if (options.random_sets > 0) add_competitive(rest, screen, sets, outcomes);
  return outcomes;
}

}  // namespace mmdkit
