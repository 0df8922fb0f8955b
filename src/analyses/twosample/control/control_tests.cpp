#include "analyses/twosample/control/control_tests.hpp"

#include <mutex>

#include "analyses/twosample/control/group_draws.hpp"
#include "analyses/twosample/views/views.hpp"
#include "base/random.hpp"
#include "data/sources/scan.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::twosample {
namespace {

/// With fewer controls, or larger groups, passes over all pairs are as quick.
constexpr Index fewest_shared_controls = 400;
constexpr Index controls_per_own_row = 8;
/// Each control has a sum with every unit.
constexpr Index most_sums_with_units = Index{1} << 24;
constexpr Index most_control_units = 2000;

/// The groups that need more draws than these compute their kernel values again for each further batch.
constexpr Index first_draws = 1024;
/// These bound the memory of a batch. They are fixed, since its draws must not depend on the layout.
constexpr Index most_draws_in_batch = 16384;
constexpr Index most_ordered_controls = Index{1} << 24;
constexpr Index most_forms = Index{1} << 22;

/// The levels of some rows, numbered in order of appearance as a design numbers its units.
std::vector<Index> renumbered(const Factor& factor, RowList rows) {
  std::vector<Index> numbers(factor.levels.size(), -1);
  std::vector<Index> codes = items_at(factor.codes, rows);
  Index count = 0;
  for (Index& code : codes) {
    if (numbers[code] < 0) numbers[code] = count++;
    code = numbers[code];
  }
  return codes;
}

/// Collective. Does what distribute_tasks does for task(number, values of its test's X, alone). The source
/// may be far larger than the memory. `thread_bytes` is the least that a task needs beside those values.
template <typename Result, typename Task>
std::vector<Result> distribute_groups(const Context& context, const std::string& key, const RowSource& source,
                                      std::span<const TestedRows> tests, Index thread_bytes,
                                      const Task& task) {
  const Index count = std::ssize(tests);
  const Index row_bytes = (source.columns() + 3) * Index{sizeof(double)};
  Index most_rows = 0;
  Index all_rows = 0;
  for (const TestedRows& test : tests) {
    most_rows = std::max(most_rows, test.m());
    all_rows += test.m();
  }
  const Index room = std::clamp((context.memory_bytes - thread_bytes) / 2 / row_bytes, most_rows, all_rows);
  const Context rest = context.holding(room * row_bytes);
  rest.require(thread_bytes, "use fewer rows or features");

  Matrix values;
  std::vector<Range> places(count);
  const auto read_from = [&](Index next) {
    std::vector<Index> rows;
    for (; next < count && std::ssize(rows) + tests[next].m() <= room; ++next) {
      places[next] = {std::ssize(rows), std::ssize(rows) + tests[next].m()};
      rows.insert(rows.end(), tests[next].x.begin(), tests[next].x.end());
    }
    values = {};
    values = copy_rows(context, source, rows);
    return next;
  };
  return distribute_tasks<Result>(
      rest,
      {.key = key, .count = count, .make_ready = read_from, .thread_bytes = thread_bytes, .are_alike = true},
      [&](Index number, const Context& alone) {
        return task(number, MatrixView(values.view().row_block(places[number])), alone);
      });
}

/// What a test of several views keeps beside the tally of its scores.
struct ViewTallies {
  Combination combination;
  std::vector<Tally> tallies;

  auto fields() { return MMDKIT_NAMED(combination, tallies); }
};

struct TestState {
  TestOutcome outcome;
  Tally tally;
  std::optional<ViewTallies> views;

  /// Takes draws from the start of the statistics, for as long as the test wants them.
  void count(std::span<const NullDraws> statistics, bool keeps_null_statistics) {
    const NullDraws scores = views ? views->combination.scores(statistics, false) : statistics.front();
    for (std::size_t b = 0; b < scores.statistics.size() && tally.wants_more(); ++b) {
      tally.add(scores.statistics[b]);
      if (keeps_null_statistics) outcome.null_statistics.push_back(statistics.front().statistics[b]);
      if (!views) continue;
      for (std::size_t k = 0; k < statistics.size(); ++k) views->tallies[k].add(statistics[k].statistics[b]);
    }
  }

  auto fields() { return MMDKIT_NAMED(outcome, tally, views); }
};

/// The tests of single rows, in batches of draws that they share.
class RowTests {
 public:
  RowTests(const GroupTests& common, const SharedControl& control, std::span<const TestedRows> tests)
      : common_(common),
        control_(control),
        tests_(tests),
        plan_(DrawPlan::random(common.options.permutations, common.enough_reached)),
        states_(tests.size()) {
    if (plan_.count > 0 && common.views.are_several()) plan_.pilot = pilot_draws;
    for (const TestedRows& test : tests) {
      std::vector<Index> strata = items_at(common.cohort.strata.codes, test.x);
      strata.resize(test.m());
      std::ranges::sort(strata);
      shape_of_.push_back(
          &shapes_.try_emplace({test.x_is_among_y, strata}, strata, test.x_is_among_y, control)
               .first->second);
    }
  }

  std::vector<TestOutcome> run(const Context& context) {
    const Index most_draws = common_.options.permutations + plan_.pilot;
    // By size, since a batch costs what its largest group does.
    std::vector<Index> open = indices({0, std::ssize(tests_)});
    std::ranges::stable_sort(open, std::greater(), [&](Index test) { return tests_[test].m(); });
    for (Range draws{0, std::min(most_draws, first_draws)}; !open.empty();) {
      for (RowList rest = open; !rest.empty();) {
        const Batch batch = next_batch(rest, draws);
        run_batch(context, batch, fmt::format("draws from {}, test {}", draws.begin, rest.front()));
        rest = rest.subspan(batch.tests.size());
      }
      std::erase_if(open, [&](Index test) { return !states_[test].tally.wants_more(); });
      const Index length = ControlDraws::order_length(items_at(shape_of_, open));
      const Index size = std::clamp(most_ordered_controls / (length + 1), first_draws, most_draws_in_batch);
      draws = {draws.end, std::min(most_draws, draws.end + size)};
    }
    std::vector<TestOutcome> outcomes;
    for (TestState& state : states_) {
      if (state.tally.draws() > 0) common_.add_verdict(state.outcome, plan_, state.tally);
      if (state.views) {
        state.outcome.views =
            ranked_views(state.outcome.views, state.views->tallies, state.views->combination);
        state.outcome.z = state.views->tallies.front().z();
      }
      outcomes.push_back(std::move(state.outcome));
    }
    return outcomes;
  }

 private:
  struct Batch {
    Range draws;
    RowList tests;
    std::vector<const GroupShape*> shapes;
    /// For each test, a position in `shapes`.
    std::vector<Index> shape_numbers;
  };

  [[nodiscard]] Batch next_batch(RowList open, Range draws) const {
    Batch batch{draws};
    std::map<const GroupShape*, Index> numbers;
    for (const Index test : open) {
      const auto [entry, is_new] = numbers.try_emplace(shape_of_[test], std::ssize(numbers));
      if (is_new && std::ssize(numbers) * draws.size() > most_forms) break;
      if (is_new) batch.shapes.push_back(entry->first);
      batch.shape_numbers.push_back(entry->second);
    }
    batch.tests = open.first(batch.shape_numbers.size());
    return batch;
  }

  void run_batch(const Context& context, const Batch& batch, const std::string& key) {
    auto states = context.recall<std::vector<TestState>>(key).value_or(std::vector<TestState>());
    if (states.empty()) {
      const Context inner = context.within(key + '/');
      states = advance_all(inner, batch);
      inner.journal.forget_all();
      end_stage(context, key, [&] { return to_bytes(states); });
    }
    for (std::size_t i = 0; i < states.size(); ++i) states_[batch.tests[i]] = std::move(states[i]);
  }

  [[nodiscard]] std::vector<TestState> advance_all(const Context& context, const Batch& batch) const {
    const ControlDraws draws(context, control_, batch.shapes, batch.draws, common_.options.seed,
                             plan_.pilot > 0 && common_.views.has(ViewKind::features));
    const Index m = tests_[batch.tests.front()].m();
    const Index strip_values = GroupDraws::room_values(std::min(m, PackedBlock::side), m, control_.rows());
    const Index other_bytes = control_.group_bytes(m) + (Index{4} << 20);
    // A group leaves its room to the next, since fresh pages would cost a third as much as its products.
    std::mutex mutex;
    std::vector<Buffer<double>> rooms;
    const auto task = [&](Index i, MatrixView own, const Context& alone) {
      const Index spare_values = (alone.memory_bytes - other_bytes) / Index{sizeof(double)};
      std::unique_lock lock(mutex);
      if (rooms.empty())
        rooms.emplace_back(
            std::clamp(spare_values, strip_values, GroupDraws::room_values(m, m, control_.rows())));
      Buffer<double> room = std::move(rooms.back());
      rooms.pop_back();
      lock.unlock();
      TestState state = advance(batch.tests[i], own, draws, batch.shape_numbers[i], room.span());
      lock.lock();
      rooms.push_back(std::move(room));
      return state;
    };
    return distribute_groups<TestState>(context.holding(draws.held_bytes()),
                                        batch.draws.begin == 0 ? "groups" : "groups that need more draws",
                                        *common_.cohort.values, items_at(tests_, batch.tests),
                                        other_bytes + strip_values * Index{sizeof(double)}, task);
  }

  [[nodiscard]] TestState advance(Index test, MatrixView own, const ControlDraws& draws, Index shape_number,
                                  std::span<double> room) const {
    const TestedRows& sides = tests_[test];
    const PermutationOptions& options = common_.options;
    const Design design = common_.design(sides.subset());
    const bool is_first = draws.draws().begin == 0;
    TestState state = is_first ? TestState{common_.start(design, sides)} : states_[test];
    if (!state.outcome.obstacle.empty()) return state;

    std::vector<Index> among_controls;
    for (Index i = 0; sides.x_is_among_y && i < sides.m(); ++i)
      among_controls.push_back(std::ranges::lower_bound(sides.y, sides.x[i]) - sides.y.begin());
    const PackedBlock packed(control_.metric(), own);
    const SharedControl::Group rows{design, packed, among_controls,
                                    /*with_subgroup_sums=*/is_first && common_.in_full};
    GroupDraws group(control_, rows, own, plan_.pilot > 0 ? common_.views : Views(),
                     sides.x_is_among_y || draws.draws().empty() ? std::span<double>() : room);
    const Index start = Stream(options.seed, "first draw of a group", test).below(most_draws_in_batch);
    const GroupDraws::Turn turn{draws, *shape_of_[test], shape_number, start, options.seed, plan_.pilot};
    if (is_first) {
      const Labelings none(design, 0, 0);
      common_.add_estimate(state.outcome, std::array{measurement_of(common_.request(design, none),
                                                                    control_.kernel(), group.sums())});
      start_tallies(group, turn, state);
    }
    while (state.tally.wants_more() && plan_.pilot + state.tally.draws() < draws.draws().end) {
      std::vector<NullDraws> statistics(state.views ? state.views->tallies.size() : 1);
      group.score(turn, group.block_after(turn, plan_.pilot + state.tally.draws()), statistics);
      state.count(statistics, common_.keeps_null_statistics);
    }
    return state;
  }

  void start_tallies(GroupDraws& group, const GroupDraws::Turn& turn, TestState& state) const {
    std::vector<NullDraws> statistics = group.observed();
    if (plan_.pilot == 0) {
      state.tally = statistics.front().tally(plan_);
      return;
    }
    group.score(turn, {0, plan_.pilot}, statistics);
    auto& [combination, tallies] = state.views.emplace();
    combination.calibrate(plan_, statistics);
    state.outcome.views = group.view_results();
    for (const ViewResult& result : state.outcome.views)
      combination.weights.push_back(common_.views.has(result.view) ? view_weight(result.view) : 0.0);
    for (const NullDraws& view : statistics) tallies.push_back(view.tally({plan_.count}));
    state.tally = combination.scores(statistics, true).tally(plan_);
  }

  const GroupTests& common_;
  const SharedControl& control_;
  std::span<const TestedRows> tests_;
  DrawPlan plan_;
  std::map<std::pair<bool, std::vector<Index>>, GroupShape> shapes_;
  std::vector<const GroupShape*> shape_of_;
  std::vector<TestState> states_;
};

/// With subjects, the kernel between the few units is a Gram matrix to test.
TestOutcome test_units(const Context& alone, const GroupTests& common, const SharedControl& control,
                       const TestedRows& sides, MatrixView own) {
  const Subset rows = sides.subset();
  const Design design = common.design(rows);
  TestOutcome outcome = common.start(design, sides);
  if (!outcome.obstacle.empty()) return outcome;

  Subset units{std::vector<Index>(design.units()), design.m_units()};
  for (Index row = 0; row < design.rows(); ++row) units.rows[design.unit_of(row)] = rows.rows[row];
  const SourcePointer table = matrix_source(control.unit_table(design, PackedBlock(control.metric(), own)));
  outcome = common.complete(alone, common.design(units), std::move(outcome), {table},
                            KernelPlan(KernelOptions{KernelKind::precomputed}));
  outcome.kernel = control.kernel().describe();
  return outcome;
}

/// What a thread needs for such a test, beside the control's `group_bytes`.
Index unit_test_bytes(const GroupTests& common, const TestedRows& test, Index control_units) {
  const Index own_units = std::ranges::max(renumbered(common.cohort.subjects, test.x)) + 1;
  const Index units = own_units + control_units;
  const Index values = own_units * (test.m() + test.n()) + 3 * units * units;
  const TestShape shape{.rows = {units, units}, .units = units, .is_sequential = true};
  return measure_bytes(Context(), shape, KernelPlan(KernelOptions{KernelKind::precomputed}), common.options) +
         values * Index{sizeof(double)} + (Index{16} << 20);
}

std::vector<TestOutcome> test_all_units(const Context& context, const GroupTests& common,
                                        const SharedControl& control, std::span<const TestedRows> tests) {
  Index thread_bytes = 0;
  for (const TestedRows& test : tests) {
    thread_bytes = std::max(thread_bytes, control.group_bytes(test.m()) +
                                              unit_test_bytes(common, test, std::ssize(control.members())));
  }
  const auto task = [&](Index i, MatrixView own, const Context& alone) {
    return test_units(alone, common, control, tests[i], own);
  };
  return distribute_groups<TestOutcome>(context, "groups", *common.cohort.values, tests, thread_bytes, task);
}

}  // namespace

std::vector<Index> gain_from_shared_control(const Cohort& cohort, std::span<const TestedRows> tests) {
  const RowList controls = tests.front().y;
  const Index n = std::ssize(controls);
  if (n < fewest_shared_controls) return {};
  const Index units =
      cohort.subjects.empty() ? 0 : std::ranges::max(renumbered(cohort.subjects, controls)) + 1;
  const auto gains = [&](const TestedRows& test) {
    if (units == 0) return 4 * std::ssize(cohort.strata.levels) <= n && controls_per_own_row * test.m() <= n;
    return units <= most_control_units && units * n <= most_sums_with_units && !test.x_is_among_y &&
           test.m() <= n;
  };
  std::vector<Index> listed = indices({0, std::ssize(tests)});
  std::erase_if(listed, [&](Index i) { return tests[i].m() == 0 || !gains(tests[i]); });
  // A lone group has nothing to share, and is better given to all ranks.
  return listed.size() > 1 ? listed : std::vector<Index>();
}

std::vector<TestOutcome> test_against_control(const Context& context, const GroupTests& common,
                                              std::span<const TestedRows> tests, ControlSums& within) {
  const Cohort& cohort = common.cohort;
  const RowList controls = tests.front().y;
  const bool has_units = !cohort.subjects.empty();
  const Kernel& kernel = common.kernels.front();
  const SharedControl control(
      context, *cohort.values, controls,
      has_units ? renumbered(cohort.subjects, controls) : items_at(cohort.strata.codes, controls),
      make_metric(context, *cohort.values, kernel.geometry(), common.options.precision), kernel, within);
  const Context rest = context.holding(control.held_bytes());
  return has_units ? test_all_units(rest, common, control, tests)
                   : RowTests(common, control, tests).run(rest);
}

Index against_control_bytes(const Cohort& cohort, std::span<const TestedRows> tests) {
  const RowList controls = tests.front().y;
  const Index classes = cohort.subjects.empty() ? std::max<Index>(1, std::ssize(cohort.strata.levels))
                                                : std::ranges::max(renumbered(cohort.subjects, controls)) + 1;
  return SharedControl::least_bytes(std::ranges::max_element(tests, {}, &TestedRows::m)->m(),
                                    std::ssize(controls), cohort.values->columns(), classes);
}

}  // namespace mmdkit::twosample
