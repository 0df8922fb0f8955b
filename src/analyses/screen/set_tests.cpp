#include <cmath>

#include "analyses/screen/parts.hpp"
#include "analyses/twosample/sums/kernel_plan.hpp"
#include "base/random.hpp"
#include "data/sources/scan.hpp"
#include "data/sources/views.hpp"
#include "inference/driver.hpp"

namespace mmdkit::screen {
namespace {

/// Sets share their random sets while the largest is at most this many times the smallest.
constexpr double widest_size_ratio = 1.3;

/// The rows of one test, of which many sets of features are taken. Every rank keeps them if they fit.
class SetRows {
 public:
  SetRows(const Context& context, const Cohort& cohort, const twosample::Subset& subset)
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

/// The view claims no held bytes, which the callers' contexts count.
SourcePointer first_columns(const SourcePointer& source, Index count) {
  return make_source({source->rows(), count, 0, source->root_only()},
                     std::bind_front(&RowSource::read, source));
}

struct SetScreen {
  const Design& design;
  const ScreenOptions& options;
  const SetRows& rows;

  [[nodiscard]] std::vector<Measurement> measure(const Context& team,
                                                 const twosample::MeasureRequest& request,
                                                 const SourcePointer& values, Index features) const {
    return twosample::measure_rows(team, first_columns(values, features), request,
                                   twosample::KernelPlan(options.kernel), options);
  }
};

std::vector<twosample::TestOutcome> test_each_set(const Context& context, const twosample::GroupTests& common,
                                                  const SetScreen& screen,
                                                  std::span<const FeatureSet* const> sets,
                                                  const twosample::TestOutcome& started) {
  const ScreenOptions& options = screen.options;
  twosample::TestSize size{screen.design.rows(), 1, options.permutations + 1, 1, screen.rows.local()};
  for (const FeatureSet* set : sets) size.features = std::max(size.features, std::ssize(set->features));

  // With few rows, drawing the labelings would be much of each test. So the first batch is drawn once for all
  // sets, and so are the rest, which a set takes together if no draw of the first has reached it.
  const Grid grid(size.rows, 1);
  const Labelings all(screen.design, options.permutations, options.seed, common.enough_reached);
  std::vector<twosample::LabelBlock> drawn;
  if (grid.tile_rows() <= 4 &&
      twosample::LabelBlock::bytes_per_tile(grid, all.count) <= context.memory_bytes / 64) {
    for (const Range numbers : {first_batch(all), Range{first_batch(all).end, all.count}})
      drawn.emplace_back(Context{.threads = context.threads}, grid, all, numbers);
  }

  return twosample::distribute_tests<twosample::TestOutcome>(
      context, "sets", std::ssize(sets), size, [&](Index i, const Context& team) {
        const SourcePointer values = screen.rows.select(sets[i]->features);
        return common.complete(screen.design, started, [&](twosample::MeasureRequest request) {
          if (team.comm.size() == 1) request.drawn = drawn;
          return screen.measure(team, request, values, values->columns());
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
  const twosample::MeasureRequest request{screen.design, none, screen.options.alpha};
  const SourcePointer values = screen.rows.select(std::span(order).first(sizes.back()));
  std::vector<double> differences;
  for (const Index size : sizes) {
    const Context part = team.within(std::to_string(size) + '/');
    differences.push_back(
        screen.measure(part, request, values, size).front().estimate.difference.value_or(not_a_number));
  }
  return differences;
}

void add_competitive(const Context& context, const SetScreen& screen, std::span<ScreenTest> tests) {
  std::vector<Index> set_sizes;
  for (const ScreenTest& test : tests) {
    if (test.difference) set_sizes.push_back(test.d);
  }
  if (set_sizes.empty()) return;
  const std::map<Index, Index> stand_ins = random_sizes(set_sizes);
  std::vector<Index> sizes;
  for (const auto& [size, stand_in] : stand_ins) {
    if (sizes.empty() || sizes.back() != stand_in) sizes.push_back(stand_in);
  }
  const twosample::TestSize size{screen.design.rows(), std::reduce(sizes.begin(), sizes.end()), 0,
                                 std::ssize(sizes), screen.rows.local()};
  const auto differences = twosample::distribute_tests<std::vector<double>>(
      context, "random sets", screen.options.random_sets, size,
      [&](Index number, const Context& team) { return random_differences(team, screen, number, sizes); });

  for (ScreenTest& test : tests) {
    if (!test.difference) continue;
    const Index column = std::ranges::find(sizes, stand_ins.at(test.d)) - sizes.begin();
    // A random set of the same features adds them up in another order.
    const double rounding = screen.options.precision == Precision::float64 ? 1e-9 : 1e-4;
    NullDraws draws{{*test.difference}, rounding * std::abs(*test.difference)};
    for (const std::vector<double>& random : differences) draws.statistics.push_back(random[column]);
    test.p_competitive = draws.p_value();
  }
}

}  // namespace

void test_sets(const Context& context, const twosample::GroupTests& common, const ScreenOptions& options,
               const twosample::TestedRows& sides, std::span<const FeatureSet> sets,
               std::span<ScreenTest> tests) {
  std::vector<const FeatureSet*> tested;
  Index features = 1;
  for (const ScreenTest& test : tests) {
    if (!test.obstacle.empty()) continue;
    tested.push_back(&sets[test.set]);
    features = std::max(features, test.d);
  }
  if (tested.empty()) return;
  const twosample::Subset subset = sides.subset();
  const Design design = common.design(subset);
  twosample::TestOutcome started = common.start(design, sides);
  if (!started.obstacle.empty()) {
    for (const FeatureSet* set : tested) tests[set - sets.data()].take(started);
    return;
  }

  const SetRows rows(
      context.holding(screen_test_bytes(context, common.cohort, options, design.rows(), features)),
      common.cohort, subset);
  const Context rest = context.holding(rows.held_bytes());
  const SetScreen screen{design, options, rows};
  std::vector<twosample::TestOutcome> outcomes = test_each_set(rest, common, screen, tested, started);
  for (std::size_t i = 0; i < tested.size(); ++i) tests[tested[i] - sets.data()].take(outcomes[i]);
  if (options.random_sets > 0) add_competitive(rest, screen, tests);
}

}  // namespace mmdkit::screen
