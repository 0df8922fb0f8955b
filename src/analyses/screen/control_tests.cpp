#include <mutex>

#include "analyses/screen/group_draws.hpp"
#include "analyses/screen/one_test.hpp"
#include "analyses/twosample/control/group_tasks.hpp"
#include "base/random.hpp"
#include "data/cohort/naming.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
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

/// Lends large buffers to tasks, since fresh memory would cost each as much as filling it does.
class BufferPool {
 public:
  Buffer<double> take(Index size) {
    const std::lock_guard lock(mutex_);
    if (spare_.empty()) return Buffer<double>(size);
    Buffer<double> buffer = std::move(spare_.back());
    spare_.pop_back();
    return buffer;
  }
  void give_back(Buffer<double> buffer) {
    const std::lock_guard lock(mutex_);
    spare_.push_back(std::move(buffer));
  }

 private:
  std::mutex mutex_;
  std::vector<Buffer<double>> spare_;
};

struct TestState {
  TestOutcome outcome;
  SequentialTally tally;

  auto fields() { return std::tie(outcome, tally); }
};

/// The tests of single rows, in batches of draws that they share.
class RowTests {
 public:
  RowTests(const Screening& screening, const SharedControl& control, std::span<const TestedRows> tests)
      : screening_(screening), control_(control), tests_(tests), states_(tests.size()) {
    for (const TestedRows& test : tests) {
      std::vector<Index> strata = items_at(screening.cohort.strata.codes, test.x);
      strata.resize(test.m());
      std::ranges::sort(strata);
      shape_of_.push_back(
          &shapes_.try_emplace({test.is_decoy, strata}, strata, test.is_decoy, control).first->second);
    }
  }

  std::vector<TestOutcome> run(const Context& context) {
    const Index most_draws = screening_.options.permutations;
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
      add_tally(state.outcome, state.tally, screening_.options);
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
    std::vector<TestState> states;
    if (const auto stored = context.journal.recall(context.comm, key)) {
      states = from_bytes<std::vector<TestState>>(*stored);
    } else {
      Context inner = context;
      inner.journal = context.journal.within(key + '/');
      states = advance_all(inner, batch);
      inner.journal.forget_all();
      end_stage(context, key, [&] { return to_bytes(states); });
    }
    for (std::size_t i = 0; i < states.size(); ++i) states_[batch.tests[i]] = std::move(states[i]);
  }

  [[nodiscard]] std::vector<TestState> advance_all(const Context& context, const Batch& batch) const {
    const ControlDraws draws(context, control_, batch.shapes, batch.draws, screening_.options.seed);
    const Index most_rows = tests_[batch.tests.front()].m();
    const Index pooled = GroupDraws::row_values(most_rows, control_.rows());
    const Index strip_values = std::min(most_rows, PackedBlock::side) * pooled;
    const Index other_bytes = control_.group_bytes(most_rows) + (Index{4} << 20);
    GroupTasks tasks{batch.draws.begin == 0 ? "groups" : "groups that need more draws",
                     *screening_.cohort.values,
                     {},
                     other_bytes + strip_values * Index{sizeof(double)}};
    for (const Index test : batch.tests) tasks.rows.push_back(tests_[test].x);
    BufferPool pool;
    const auto task = [&](Index i, MatrixView own, const Context& alone) {
      const Index spare_values = (alone.memory_bytes - other_bytes) / Index{sizeof(double)};
      Buffer<double> room = pool.take(std::clamp(spare_values, strip_values, most_rows * pooled));
      TestState state = advance(batch.tests[i], own, draws, batch.shape_numbers[i], room.span());
      pool.give_back(std::move(room));
      return state;
    };
    return share_groups<TestState>(context.holding(draws.held_bytes()), tasks, task);
  }

  [[nodiscard]] TestState advance(Index test, MatrixView own, const ControlDraws& draws, Index shape_number,
                                  std::span<double> room) const {
    const TestedRows& sides = tests_[test];
    const ScreenOptions& options = screening_.options;
    const Design design = screening_.design(sides.subset());
    const bool is_first = draws.draws().begin == 0;
    TestState state = is_first ? TestState{screening_.outcome_of(design, sides)} : states_[test];
    if (!state.outcome.obstacle.empty()) return state;

    std::vector<Index> among_controls;
    for (Index i = 0; sides.is_decoy && i < sides.m(); ++i)
      among_controls.push_back(std::ranges::lower_bound(sides.y, sides.x[i]) - sides.y.begin());
    const PackedBlock packed(control_.metric(), own);
    GroupDraws group(control_, {design, packed, among_controls},
                     sides.is_decoy || draws.draws().empty() ? std::span<double>() : room);
    if (is_first) {
      const Labelings none(design, 0, 0);
      const MeasureRequest request{design, none, default_contrast(design), options.alpha};
      add_measurement(state.outcome, measurement_of(request, control_.kernel(), group.sums()),
                      options.precision);
      state.tally = group.new_tally(options.permutations);
    }
    const Index start = Stream(options.seed, "first draw of a group", test).below(most_draws_in_batch);
    group.draw({draws, *shape_of_[test], shape_number, start, options.seed}, state.tally);
    return state;
  }

  const Screening& screening_;
  const SharedControl& control_;
  std::span<const TestedRows> tests_;
  std::map<std::pair<bool, std::vector<Index>>, GroupShape> shapes_;
  std::vector<const GroupShape*> shape_of_;
  std::vector<TestState> states_;
};

/// With subjects, the kernel between the few units is a Gram matrix to test.
TestOutcome test_units(const Context& alone, const Screening& screening, const SharedControl& control,
                       const TestedRows& sides, MatrixView own) {
  const Subset rows = sides.subset();
  const Design design = screening.design(rows);
  TestOutcome outcome = screening.outcome_of(design, sides);
  if (!outcome.obstacle.empty()) return outcome;

  Subset units{std::vector<Index>(design.units()), design.m_units()};
  for (Index row = 0; row < design.rows(); ++row) units.rows[design.unit_of(row)] = rows.rows[row];
  const SourcePointer table = matrix_source(control.unit_table(design, PackedBlock(control.metric(), own)));
  const PassKernel given{contrast_kernel({KernelKind::precomputed})};
  const auto measure_table = [&](const Context& team, const MeasureRequest& request) {
    const auto tiles = row_tiles(team, table, make_metric(team, *table, Geometry::given));
    Measurement found = std::move(measure(team, *tiles, request, {&given, 1}).front());
    found.estimate.kernel = control.kernel().describe();
    return found;
  };
  return test_in_passes(alone, screening.design(units), screening.options, std::move(outcome), measure_table);
}

/// What a thread needs for such a test, beside the control's `group_bytes`.
Index unit_test_bytes(const Screening& screening, const TestedRows& test, Index control_units) {
  const Index own_units = std::ranges::max(renumbered(screening.cohort.subjects, test.x)) + 1;
  const Index units = own_units + control_units;
  const Index values = own_units * (test.m() + test.n()) + 3 * units * units;
  return KernelSumsPass::bytes(Context(), Grid(units, units), screening.options.permutations + 1, 1) +
         values * Index{sizeof(double)} + (Index{16} << 20);
}

std::vector<TestOutcome> test_all_units(const Context& context, const Screening& screening,
                                        const SharedControl& control, std::span<const TestedRows> tests) {
  GroupTasks tasks{"groups", *screening.cohort.values};
  for (const TestedRows& test : tests) {
    tasks.thread_bytes =
        std::max(tasks.thread_bytes, control.group_bytes(test.m()) +
                                         unit_test_bytes(screening, test, std::ssize(control.members())));
    tasks.rows.push_back(test.x);
  }
  return share_groups<TestOutcome>(context, tasks, [&](Index i, MatrixView own, const Context& alone) {
    return test_units(alone, screening, control, tests[i], own);
  });
}

}  // namespace

std::vector<bool> gain_from_shared_control(const Screening& screening, std::span<const TestedRows> tests) {
  const Cohort& cohort = screening.cohort;
  const RowList controls = tests.front().y;
  const Index n = std::ssize(controls);
  std::vector<bool> gains(tests.size());
  if (n < fewest_shared_controls) return gains;
  if (!cohort.subjects.empty()) {
    const Index units = std::ranges::max(renumbered(cohort.subjects, controls)) + 1;
    const bool few_units = units <= most_control_units && units * n <= most_sums_with_units;
    for (std::size_t i = 0; i < tests.size(); ++i)
      gains[i] = few_units && !tests[i].is_decoy && tests[i].m() <= n;
  } else if (4 * std::ssize(cohort.strata.levels) <= n) {
    for (std::size_t i = 0; i < tests.size(); ++i) gains[i] = controls_per_own_row * tests[i].m() <= n;
  }
  // A lone group has nothing to share, and is better spread over all ranks.
  return std::ranges::count(gains, true) > 1 ? gains : std::vector<bool>(tests.size());
}

std::vector<TestOutcome> test_against_control(const Context& context, const Screening& screening,
                                              std::span<const TestedRows> tests) {
  const Cohort& cohort = screening.cohort;
  const RowList controls = tests.front().y;
  const bool has_units = !cohort.subjects.empty();
  const SharedControl control(
      context, *cohort.values, controls,
      has_units ? renumbered(cohort.subjects, controls) : items_at(cohort.strata.codes, controls),
      make_metric(context, *cohort.values, screening.kernel.geometry(), screening.options.precision),
      {screening.kernel});
  const Context rest = context.holding(control.held_bytes());
  return has_units ? test_all_units(rest, screening, control, tests)
                   : RowTests(screening, control, tests).run(rest);
}

Index against_control_bytes(const Screening& screening, std::span<const TestedRows> tests) {
  const Cohort& cohort = screening.cohort;
  const Index controls = std::ssize(tests.front().y);
  const Index features = cohort.values->columns();
  const Index most_rows = std::ranges::max_element(tests, {}, &TestedRows::m)->m();
  if (!cohort.subjects.empty()) {
    const Index units = std::ranges::max(renumbered(cohort.subjects, tests.front().y)) + 1;
    Index one_test = 0;
    for (const TestedRows& test : tests)
      one_test = std::max(one_test, unit_test_bytes(screening, test, units));
    return SharedControl::least_bytes(most_rows, controls, features, units) + one_test;
  }
  // An order of the controls is as long as the most rows that any group has in each stratum.
  const Index strata = std::max<Index>(1, std::ssize(cohort.strata.levels));
  std::vector<Index> most(strata);
  std::set<std::vector<Index>> shapes;
  for (const TestedRows& test : tests) {
    std::vector<Index> counts(strata);
    for (const Index row : test.x) ++counts[cohort.strata.empty() ? 0 : cohort.strata.codes[row]];
    for (Index stratum = 0; stratum < strata; ++stratum)
      most[stratum] = std::max(most[stratum], counts[stratum]);
    counts.push_back(test.is_decoy ? 1 : 0);
    shapes.insert(std::move(counts));
  }
  const Index length = std::reduce(most.begin(), most.end());
  const Index draws = std::min(screening.options.permutations, most_draws_in_batch);
  const Index ordered = std::min(draws * length, std::max(most_ordered_controls, first_draws * length));
  const Index forms = 2 * std::min(draws * std::ssize(shapes), most_forms) + draws * (strata + 1);
  const Index strip = PackedBlock::side * std::max(length, GroupDraws::row_values(most_rows, controls));
  return SharedControl::least_bytes(length, controls, features, strata) + 4 * ordered +
         (forms + strip + 4 * std::ssize(shapes) * (strata + 1)) * Index{sizeof(double)} + (Index{4} << 20);
}

}  // namespace mmdkit
