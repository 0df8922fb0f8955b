#include <cmath>

#include "analyses/screen/parts.hpp"
#include "analyses/twosample/bins/bin_table.hpp"
#include "base/random.hpp"
#include "data/sources/scan.hpp"
#include "data/sources/views.hpp"
#include "inference/combining.hpp"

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
  const twosample::GroupTests& common;
  const SetRows& rows;
};

/// With few rows, drawing the labelings would be much of each test. So the first batches are drawn once for
/// all sets.
std::vector<twosample::LabelBlock> draw_ahead(const Context& context, const SetScreen& screen,
                                              const twosample::KernelPlan& plan) {
  const twosample::TestLabelings all(screen.design, plan, screen.common.options,
                                     screen.common.enough_reached);
  const Grid grid =
      all.bins() != nullptr ? twosample::BinTable::grid_of(*all.bins()) : Grid(screen.design.rows(), 1);
  const Index count = std::min(all->count, most_kept_draws);
  std::vector<twosample::LabelBlock> drawn;
  if (grid.tile_rows() > 4 || twosample::LabelBlock::bytes_per_tile(grid, count) > context.memory_bytes / 64)
    return drawn;
  for (Range numbers = batch_from(*all, 0); numbers.begin < count; numbers = batch_from(*all, numbers.end))
    drawn.emplace_back(Context{.threads = context.threads}, grid, *all, with_pilot(*all, numbers));
  return drawn;
}

std::vector<twosample::TestOutcome> test_each_set(const Context& context, const SetScreen& screen,
                                                  std::span<const FeatureSet* const> sets, Index features,
                                                  const twosample::TestOutcome& started) {
  const twosample::GroupTests& common = screen.common;
  const twosample::KernelPlan plan(common.kernel, common.views);
  twosample::TestSize size =
      size_of_tests(screen_test_shape(common.cohort, screen.design.rows(), features), plan, common.options);
  size.local = screen.rows.local();
  const std::vector<twosample::LabelBlock> drawn = draw_ahead(context, screen, plan);
  return twosample::distribute_tests<twosample::TestOutcome>(
      context, "sets", std::ssize(sets), size, [&](Index i, const Context& team) {
        const SourcePointer values = screen.rows.select(sets[i]->features);
        return common.complete(team, screen.design, started,
                               {first_columns(values, values->columns()), common.options.precision}, plan,
                               std::span(drawn).first(team.comm.size() == 1 ? drawn.size() : 0));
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
  const PermutationOptions& options = screen.common.options;
  Stream random(options.seed, "random sets", number);
  std::vector<Index> order = indices({0, screen.rows.features()});
  for (Index i = 0; i < sizes.back(); ++i)
    std::swap(order[i], order[i + random.below(std::ssize(order) - i)]);
  const Labelings none(screen.design, 0, 0);
  const twosample::MeasureRequest request{screen.design, none, options.alpha};
  const twosample::KernelPlan plan(screen.common.kernel, screen.common.views);
  const SourcePointer values = screen.rows.select(std::span(order).first(sizes.back()));
  std::vector<double> differences;
  for (const Index size : sizes) {
    const Context part = team.within(std::to_string(size) + '/');
    differences.push_back(twosample::measure_rows(part, {first_columns(values, size), options.precision},
                                                  request, plan, options)
                              .front()
                              .estimate.difference.value_or(not_a_number));
  }
  return differences;
}

void add_competitive(const Context& context, const SetScreen& screen, std::span<ScreenTest* const> tests,
                     Index random_sets) {
  std::vector<Index> set_sizes;
  for (const ScreenTest* test : tests) {
    if (test->difference) set_sizes.push_back(test->d);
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
      context, "random sets", random_sets, size,
      [&](Index number, const Context& team) { return random_differences(team, screen, number, sizes); });

  for (ScreenTest* const listed : tests) {
    ScreenTest& test = *listed;
    if (!test.difference) continue;
    const Index column = std::ranges::find(sizes, stand_ins.at(test.d)) - sizes.begin();
    // A random set of the same features adds them up in another order.
    const double rounding = screen.common.options.precision == Precision::float64 ? 1e-9 : 1e-4;
    NullDraws draws{{*test.difference}, rounding * std::abs(*test.difference)};
    for (const std::vector<double>& random : differences) draws.statistics.push_back(random[column]);
    test.p_competitive = draws.p_value();
  }
}

}  // namespace

void test_sets(const Context& context, const twosample::GroupTests& common,
               const twosample::TestedRows& sides, std::span<const FeatureSet> sets,
               std::span<ScreenTest* const> tests, Index random_sets) {
  const twosample::Subset subset = sides.subset();
  const Design design = common.design(subset);
  twosample::TestOutcome started = common.start(design, sides);
  if (!started.obstacle.empty()) {
    for (ScreenTest* const test : tests) test->take(started);
    return;
  }
  std::vector<const FeatureSet*> tested;
  Index features = 1;
  for (const ScreenTest* test : tests) {
    tested.push_back(&sets[test->set]);
    features = std::max(features, test->d);
  }

  const SetRows rows(context.holding(screen_test_bytes(context, common, design.rows(), features)),
                     common.cohort, subset);
  const Context rest = context.holding(rows.held_bytes());
  const SetScreen screen{design, common, rows};
  std::vector<twosample::TestOutcome> outcomes = test_each_set(rest, screen, tested, features, started);
  for (std::size_t i = 0; i < tests.size(); ++i) {
    // The views number the features within the set.
    for (ViewResult& view : outcomes[i].views) {
      if (view.feature) view.feature = tested[i]->features[*view.feature];
      if (view.partner) view.partner = tested[i]->features[*view.partner];
    }
    tests[i]->take(outcomes[i]);
  }
  if (random_sets > 0) add_competitive(rest, screen, tests, random_sets);
}

}  // namespace mmdkit::screen
