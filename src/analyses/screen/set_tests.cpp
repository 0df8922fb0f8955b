#include "analyses/screen/parts.hpp"
#include "data/sources/scan.hpp"
#include "data/sources/views.hpp"

namespace mmdkit::screen {
namespace {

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

std::vector<twosample::TestOutcome> test_each_set(const Context& context, const SetScreen& screen,
                                                  std::span<const FeatureSet* const> sets, Index features,
                                                  const twosample::TestOutcome& started) {
  const twosample::GroupTests& common = screen.common;
  const twosample::KernelPlan plan(common.kernel, common.views);
  twosample::TestSize size =
      size_of_tests(screen_test_shape(common.cohort, screen.design.rows(), features), plan, common.options);
  size.local = screen.rows.local();
  return twosample::distribute_tests<twosample::TestOutcome>(
      context, "sets", std::ssize(sets), size, [&](Index i, const Context& team) {
        const SourcePointer values = screen.rows.select(sets[i]->features);
        return common.complete(team, screen.design, started,
                               {first_columns(values, values->columns()), common.options.precision}, plan);
      });
}

}  // namespace

void test_sets(const Context& context, const twosample::GroupTests& common,
               const twosample::TestedRows& sides, std::span<const FeatureSet> sets,
               std::span<ScreenTest* const> tests) {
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
}

}  // namespace mmdkit::screen
