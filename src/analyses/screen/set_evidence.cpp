// Whether a set differs more clearly than random sets of its size.
//
// The statistic of a set is the sum over its features of t_j^2 + a_j^2. t_j is the contrast of feature j
// between the groups, and a_j that of its absolute deviations, both in the standard deviations of t_j over
// the labelings. That is an MMD^2 whose kernel is a sum over the features, so that a set costs one addition
// for each feature and labeling, however many the rows. Each set's statistic is standardised over the
// labelings, which allows for the correlation of its features, and that z is ranked among those of the random
// sets.

#include <array>
#include <cmath>

#include "analyses/screen/parts.hpp"
#include "analyses/twosample/views/largest_contrast.hpp"
#include "base/random.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::screen {
namespace {

/// The observed labeling and the others.
constexpr Index most_labelings = 512;
constexpr Index features_in_strip = terms_per_picked_row / 2;
constexpr Index leading_features = 5;
/// A set has a direction if the features that move that way give this fraction of the sum of t_j^2.
constexpr double deciding_fraction = 2.0 / 3.0;
constexpr Index random_sets_in_task = 64;
constexpr Index most_tasks_in_batch = 32;
constexpr Index random_sets_behind_z = 256;
/// A set that so many random ones have reached draws no further, since its p-value is clear of the floor.
constexpr Index settling_sets = 5;

/// A statistic under each labeling, less its mean over them. Zeros fill up for a design that has fewer.
struct Draws {
  std::array<float, most_labelings> values;

  void add(const Draws& other) {
    const float* __restrict const terms = other.values.data();
    float* __restrict const sums = values.data();
    for (Index b = 0; b < most_labelings; ++b) sums[b] += terms[b];
  }

  [[nodiscard]] double dot(const Draws& other) const {
    constexpr Index lanes = 16;
    std::array<float, lanes> sums{};
    for (Index b = 0; b < most_labelings; b += lanes) {
#pragma GCC unroll 16
      for (Index k = 0; k < lanes; ++k) sums[k] += values[b + k] * other.values[b + k];
    }
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  /// The observed value over the length of all, which rises with its z.
  [[nodiscard]] double standing() const {
    const double length = std::sqrt(dot(*this));
    // A feature's term has a mean of about 1, so anything shorter is the rounding of a constant.
    return length > 1e-6 ? values.front() / length : 0.0;
  }
};

/// Sums of the same features in another order differ by less.
constexpr double standing_tolerance = 1e-5;

Index features_in_block(Index rows) {
  return round_up(std::clamp<Index>((Index{1} << 18) / std::max<Index>(1, rows), 16, 2048),
                  features_in_strip);
}

/// Takes each block's mean from its units, and returns the variance of the sum over X under the labelings.
double centre_within_blocks(const Design& design, std::span<double> values) {
  double variance = 0.0;
  for (const Design::Block& block : design.blocks()) {
    const auto size = static_cast<double>(block.units.size());
    const auto in_x = static_cast<double>(block.in_x);
    double mean = 0.0;
    for (const Index unit : block.units) mean += values[unit];
    mean /= size;
    double squares = 0.0;
    for (const Index unit : block.units) {
      values[unit] -= mean;
      squares += values[unit] * values[unit];
    }
    if (size > 1.0) variance += squares * in_x * (size - in_x) / (size * (size - 1.0));
  }
  return variance;
}

/// Each feature's term of the statistic, for one pair of groups.
class FeatureTerms {
 public:
  /// Collective. Without `has_draws` only the observed labeling is taken.
  FeatureTerms(const Context& context, const Cohort& cohort, const twosample::TestedRows& sides,
               std::uint64_t seed, bool has_draws) {
    const twosample::Subset subset = sides.subset();
    const Design design = twosample::design_of(subset, cohort.strata, cohort.subjects);
    const Labelings labelings(design, has_draws ? most_labelings - 1 : 0, seed);
    const twosample::PickedUnits picked(context.threads, labelings, design.units(),
                                        {0, std::max<Index>(1, labelings.count)});
    const Index features = cohort.values->columns();
    Matrix values;
    context.comm.all_or_none([&] {
      shifts_.resize(features);
      strengths_.resize(features);
      draws_ = Buffer<Draws>(has_draws ? features : 0);
      values = Matrix(design.rows(), std::min(features, features_in_block(design.rows())));
    });
    Progress progress(*context.log, "features for the random sets", features);
    for (const Range block : runs_of({0, features}, values.columns())) {
      const MutableMatrixView read = values.view().block({0, design.rows()}, {0, block.size()});
      fetch_rows(context.comm, *cohort.values, subset.rows, block, read);
      const std::vector<Range> strips = runs_of({0, block.size()}, features_in_strip);
      context.comm.all_or_none([&] {
        parallel_for(context.threads, std::ssize(strips), [&](Index strip, int /*thread*/) {
          add_strip(design, picked.view(), read.block({0, read.rows}, strips[strip]),
                    block.begin + strips[strip].begin);
        });
      });
      progress.update(block.end);
      end_round(context);
    }
    project();
  }

  [[nodiscard]] Index features() const { return std::ssize(shifts_); }
  [[nodiscard]] const Draws& draws_of(Index feature) const { return draws_[feature]; }

  /// The observed value of those draws, and their projection on the direction of all features' sum.
  [[nodiscard]] std::array<float, 2> outline_of(Index feature) const { return outlines_[feature]; }

  void describe(const FeatureSet& set, SetEvidence& evidence) const {
    std::array<double, 2> squares{};
    for (const Index j : set.features) squares[shifts_[j] > 0.0 ? 0 : 1] += shifts_[j] * shifts_[j];
    const double deciding = deciding_fraction * (squares[0] + squares[1]);
    evidence.direction = squares[0] > deciding   ? Direction::up
                         : squares[1] > deciding ? Direction::down
                                                 : Direction::mixed;
    std::vector<Index> order = set.features;
    std::ranges::stable_sort(order, std::greater(), [&](Index j) { return strengths_[j]; });
    evidence.leading.assign(order.begin(), order.begin() + std::min(leading_features, std::ssize(order)));
  }

 private:
  /// Writes a feature's standardised values and absolute deviations to two columns of `terms`, with a row for
  /// each unit. One that is constant within blocks leaves them at 0.
  static void standardise(const Design& design, MatrixView column, MutableMatrixView terms) {
    std::vector<double> values(design.units());
    double size = 0.0;
    for (Index row = 0; row < design.rows(); ++row) {
      // The first value is taken off, so that a large offset does not cancel.
      const double value = column(row, 0) - column(0, 0);
      values[design.unit_of(row)] += design.weight_of(row) * value;
      size = std::max(size, std::abs(value));
    }
    const double deviation = std::sqrt(centre_within_blocks(design, values));
    if (!(deviation > 1e-10 * size)) return;
    for (Index unit = 0; unit < design.units(); ++unit) {
      terms(unit, 0) = values[unit] / deviation;
      values[unit] = std::abs(terms(unit, 0));
    }
    centre_within_blocks(design, values);
    for (Index unit = 0; unit < design.units(); ++unit) terms(unit, 1) = values[unit];
  }

  void add_strip(const Design& design, PickedRows picked, MatrixView values, Index first_feature) {
    constexpr Index word_terms = rows_per_pick_word * terms_per_picked_row;
    Matrix terms = zero_matrix(picked.rows * rows_per_pick_word, terms_per_picked_row);
    for (Index j = 0; j < values.columns; ++j) {
      standardise(design, values.block({0, values.rows}, {j, j + 1}),
                  terms.view().block({0, terms.rows()}, {2 * j, 2 * j + 2}));
    }
    Matrix sums = zero_matrix(picked.columns, terms_per_picked_row);
    for (Index word = 0; word < picked.rows; ++word)
      add_picked_terms(picked.row(word), terms.values().subspan(word * word_terms, word_terms),
                       sums.values());
    for (Index j = 0; j < values.columns; ++j) {
      const auto term = [&](Index b) {
        return sums(b, 2 * j) * sums(b, 2 * j) + sums(b, 2 * j + 1) * sums(b, 2 * j + 1);
      };
      shifts_[first_feature + j] = sums(0, 2 * j);
      strengths_[first_feature + j] = term(0);
      if (draws_.size() == 0) continue;
      double mean = 0.0;
      for (Index b = 0; b < picked.columns; ++b) mean += term(b);
      mean /= static_cast<double>(picked.columns);
      for (Index b = 0; b < most_labelings; ++b)
        draws_[first_feature + j].values[b] = b < picked.columns ? static_cast<float>(term(b) - mean) : 0.0F;
    }
  }

  void project() {
    Draws all{};
    for (const Draws& own : draws_.span()) all.add(own);
    const double length = std::sqrt(all.dot(all));
    for (const Draws& own : draws_.span())
      outlines_.push_back({own.values.front(), static_cast<float>(own.dot(all) / length)});
  }

  /// t_j and t_j^2 + a_j^2 under the observed labeling.
  std::vector<double> shifts_;
  std::vector<double> strengths_;
  Buffer<Draws> draws_;
  std::vector<std::array<float, 2>> outlines_;
};

/// The sizes of the sets that are still counting, each with the standing below which a random set reaches
/// none.
using Bars = std::map<Index, double>;

/// For each of a task's random orders of the features, the standing of its first ones at each size. No vector
/// is shorter than its projection. Where all features move together, that shows at little cost that most
/// standings lie below their bar, and those are given as -1.
std::vector<double> random_standings(const FeatureTerms& terms, const Bars& bars, std::uint64_t seed,
                                     Index task) {
  std::vector<double> standings;
  std::vector<Index> order;
  std::vector<bool> is_taken(terms.features());
  for (Index number = task * random_sets_in_task; number < (task + 1) * random_sets_in_task; ++number) {
    Stream random(seed, "random sets", number);
    Draws sum{};
    Index summed = 0;
    double observed = 0.0;
    double projection = 0.0;
    for (const auto& [size, bar] : bars) {
      while (std::ssize(order) < size) {
        const Index feature = random.below(terms.features());
        if (is_taken[feature]) continue;
        is_taken[feature] = true;
        order.push_back(feature);
        observed += terms.outline_of(feature)[0];
        projection += terms.outline_of(feature)[1];
      }
      const bool falls_short = bar > 0.0 && projection > 0.0 && observed < bar * projection;
      for (; !falls_short && summed < size; ++summed) sum.add(terms.draws_of(order[summed]));
      standings.push_back(falls_short ? -1.0 : sum.standing());
    }
    for (const Index feature : order) is_taken[feature] = false;
    order.clear();
  }
  return standings;
}

/// A set, and the count of the random sets that have reached it.
struct Contest {
  ScreenTest* test = nullptr;
  Tally tally;
};

/// Collective. Counts random sets until each contest has stopped or has taken `most`. All that have not
/// stopped have taken equally many.
void draw_random_sets(const Context& context, const FeatureTerms& terms, std::vector<Contest*> open,
                      Index most, std::uint64_t seed) {
  for (;;) {
    std::erase_if(open,
                  [&](const Contest* one) { return !one->tally.wants_more() || one->tally.draws() >= most; });
    if (open.empty()) return;
    const Index first = open.front()->tally.draws() / random_sets_in_task;
    // The first random sets also give z, and so need their true standings.
    const bool is_for_z = first * random_sets_in_task < random_sets_behind_z;
    Bars bars;
    for (const Contest* one : open) {
      double& bar = bars.try_emplace(one->test->d, is_for_z ? 0.0 : 1.0).first->second;
      bar = std::min(bar, one->tally.observed_statistic() - 10.0 * standing_tolerance);
    }
    const Index count = std::min(std::clamp<Index>(first, 2, most_tasks_in_batch),
                                 divide_up(most, random_sets_in_task) - first);
    // A batch is quickly made again, so the journal does not keep it.
    const Context batch = context.within("batch of rivals/");
    const auto standings = distribute_tasks<std::vector<double>>(
        batch,
        {.key = "batches of rivals", .count = count, .are_alike = true, .noun = "batches of random sets"},
        [&](Index task, const Context& /*alone*/) {
          return random_standings(terms, bars, seed, first + task);
        });
    batch.journal.forget_all();
    const Index end = std::min(most, (first + count) * random_sets_in_task);
    for (Contest* one : open) {
      const Index column = std::distance(bars.begin(), bars.find(one->test->d));
      for (Index number = one->tally.draws(); number < end && one->tally.wants_more(); ++number) {
        one->tally.add(standings[number / random_sets_in_task - first]
                                [number % random_sets_in_task * std::ssize(bars) + column]);
      }
      one->test->p_competitive = one->tally.p_value();
      if (is_for_z) one->test->z_competitive = one->tally.z();
    }
  }
}

}  // namespace

void add_set_evidence(const Context& context, const Cohort& cohort,
                      std::span<const twosample::TestedRows> sides, std::span<const FeatureSet> sets,
                      const ScreenOptions& options, std::span<ScreenTest> tests) {
  // The terms of the last pair stay, so that a single pair has them made once for all rounds.
  std::optional<FeatureTerms> terms;
  Index pair_of_terms = -1;
  const auto terms_of = [&](Index pair) -> const FeatureTerms& {
    if (std::exchange(pair_of_terms, pair) != pair)
      terms.emplace(context, cohort, sides[pair], options.seed, options.random_sets > 0);
    return terms.value();
  };
  const Index each = std::ssize(sets);
  std::vector<Contest> contests(tests.size());
  const auto draw_for = [&](RowList listed, Index most) {
    std::map<Index, std::vector<Contest*>> by_pair;
    for (const Index i : listed) by_pair[i / each].push_back(&contests[i]);
    for (const auto& [pair, of_pair] : by_pair)
      draw_random_sets(context, terms_of(pair), of_pair, most, options.seed);
  };
  std::vector<Index> open;
  for (Index pair = 0; pair < std::ssize(sides); ++pair) {
    const std::size_t earlier = open.size();
    for (Index i = pair * each; i < (pair + 1) * each; ++i) {
      if (!tests[i].obstacle.empty()) continue;
      const FeatureSet& set = sets[tests[i].set];
      terms_of(pair).describe(set, tests[i]);
      if (options.random_sets == 0) continue;
      Draws sum{};
      for (const Index feature : set.features) sum.add(terms_of(pair).draws_of(feature));
      const DrawPlan endless = DrawPlan::random(Index{1} << 62, enough_reached_among_many);
      contests[i] = {&tests[i], Tally(endless, sum.standing(), standing_tolerance)};
      open.push_back(i);
    }
    draw_for(std::span(open).subspan(earlier), options.random_sets);
  }

  ManyTestOptions draws = options;
  draws.permutations = options.random_sets;
  draws.is_capped = options.caps_random_sets;
  // A set that does not differ by its own test cannot stand out.
  const auto p_value = [&](Index i) {
    return rejects(tests[i].p_value.value_or(1.0), options.alpha) ? contests[i].tally.p_value()
                                                                  : not_a_number;
  };
  for (DrawingOn rounds(draws, options.adjust, std::ssize(open));
       rounds.goes_on(open, p_value, settling_sets);)
    draw_for(open, rounds.draws());
}

}  // namespace mmdkit::screen
