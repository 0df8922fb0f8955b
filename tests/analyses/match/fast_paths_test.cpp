// The fast paths for columns against the formulas that they replace, on every instruction set.

#include "analyses/match/evidence/bin_test.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "analyses/match/summaries/bag.hpp"
#include "analyses/match/summaries/number_costs.hpp"
#include "base/random.hpp"
#include "engine/line/line_median.hpp"
#include "engine/line/pooled_line.hpp"
#include "inference/labelings.hpp"
#include "kernel/simd.hpp"

namespace mmdkit::matching {
namespace {

using Sample = std::vector<double>;
constexpr int shapes = 8;

double draw(int shape, Stream& random) {
  switch (shape % shapes) {
    case 0:
      return random.normal();
    case 1:
      return std::tan(std::numbers::pi * random.uniform());
    case 2:
      return static_cast<double>(random.below(4));
    case 3:
      return random.below(10) == 0 ? std::exp(3.0 * random.normal()) : 0.0;
    case 4:
      return 1.7e9 + random.normal();
    case 5:
      return 1.7e18 + 256.0 * static_cast<double>(random.below(3000));
    case 6:
      return std::round(30.0 * random.normal()) / 10.0;
    default:
      return std::exp(100.0 * random.normal());
  }
}

Sample sample(int shape, Index count, Stream& random) {
  Sample values(count);
  for (double& value : values) value = draw(shape, random);
  return values;
}

Sample pooled(Sample a, const Sample& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

double median_by_listing(const Sample& values) {
  Sample gaps;
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (values[i] != values[j]) gaps.push_back(std::abs(values[i] - values[j]));
    }
  }
  if (gaps.empty()) return 0.0;
  sort_numbers(gaps);
  return 0.5 * (gaps[(gaps.size() - 1) / 2] + gaps[gaps.size() / 2]);
}

double gauss(double x, double y, double sigma) {
  return std::exp(-0.5 * ((x - y) / sigma) * ((x - y) / sigma));
}

double mean_kernel(const Sample& a, const Sample& b, double sigma) {
  double sum = 0.0;
  for (const double x : a) {
    for (const double y : b) sum += gauss(x, y, sigma);
  }
  return sum / static_cast<double>(a.size() * b.size());
}

template <typename Check>
void on_every_target(Check check) {
  for (const std::string& target : simd_choices()) {
    SCOPED_TRACE(target);
    use_simd({}, target);
    check();
  }
  use_simd({}, "auto");
}

/// Without `sorted`, dense columns take the path that needs no sorting.
double fast_cost(Sample a, Sample b, const BandwidthRule& rule, bool sorted) {
  const auto draws = draw_rows(std::ssize(a), std::ssize(b), 0);
  NumberColumn x(a, sorted ? &draws[0] : nullptr);
  NumberColumn y(b, sorted ? &draws[1] : nullptr);
  return number_costs({}, {"columns", rule, {&x}, {&y}})(0, 0);
}

void expect_quadratic_cost(const Sample& a, const Sample& b, double sigma, const BandwidthRule& rule) {
  const double expected =
      mean_kernel(a, a, sigma) + mean_kernel(b, b, sigma) - 2.0 * mean_kernel(a, b, sigma);
  // The tolerance is a tenth of the promised 1e-8.
  on_every_target(
      [&] { EXPECT_NEAR(fast_cost(a, b, rule, !rule.given), expected, 1e-9) << "sigma " << sigma; });
}

/// The p-value over the library's labelings of the rows, with each statistic summed from the Gram matrix.
double p_by_gram(const std::vector<bool>& in_x, const std::function<double(Index, Index)>& kernel) {
  const Index rows = std::ssize(in_x);
  const Index m = std::count(in_x.begin(), in_x.end(), true);
  Sample gram;
  for (Index pair = 0; pair < rows * rows; ++pair) gram.push_back(kernel(pair / rows, pair % rows));
  const auto statistic = [&](const auto& labels) {
    std::vector<int> side(rows);
    for (Index i = 0; i < rows; ++i) side[i] = labels[i];
    std::array<double, 3> sums{};
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < i; ++j) sums[side[i] + side[j]] += gram[i * rows + j];
    }
    const auto x = static_cast<double>(m);
    const auto y = static_cast<double>(rows - m);
    return sums[2] / (x * (x - 1)) + sums[0] / (y * (y - 1)) - sums[1] / (x * y);
  };
  const Design design(m, rows - m);
  const Labelings labelings(design, 99, 0);
  const double observed = statistic(in_x);
  double at_least = labelings.exact ? 0 : 1;
  for (Index l = labelings.exact ? 0 : 1; l < labelings.count; ++l)
    at_least += statistic(labelings.draw(l)) >= observed - 1e-13;
  return at_least / static_cast<double>(labelings.count);
}

TEST(MedianGap, EqualsTheMedianOfTheListedGaps) {
  for (int trial = 0; trial < 400; ++trial) {
    Stream random(1, "median", trial);
    const Index most = trial < 24 ? 500 : trial < 200 ? 70 : 6;
    Sample a = sample(trial, trial < 8 ? most : 1 + random.below(most), random);
    Sample b = sample(trial + (trial % 3 == 0 ? 1 : 0), trial < 8 ? most : random.below(most), random);
    std::ranges::sort(a);
    std::ranges::sort(b);
    ASSERT_EQ(median_gap(a, b), median_by_listing(pooled(a, b))) << "trial " << trial;
  }
}

TEST(PairMedian, IsThatOfTheFirstThousandValuesInTheShuffle) {
  Stream random(2, "pair median");
  for (const Index rows_b : {3, 700, 5000}) {
    std::array<Sample, 2> cells{sample(0, 1500, random), sample(1, rows_b, random)};
    for (std::size_t row = 0; row < cells[0].size(); row += 5) cells[0][row] = not_a_number;
    const auto draws = draw_rows(1500, rows_b, 7);
    Sample shuffled(1500 + rows_b);
    for (const int side : {0, 1}) {
      for (std::size_t i = 0; i < cells[side].size(); ++i)
        shuffled[draws[side].places[i]] = cells[side][draws[side].rows[i]];
    }
    std::erase_if(shuffled, [](double value) { return std::isnan(value); });
    shuffled.resize(1000);
    EXPECT_EQ(pair_median({cells[0], &draws[0]}, {cells[1], &draws[1]}), median_by_listing(shuffled));
  }
}

TEST(PairMedian, LooksFurtherWhenTheSampleIsAllEqual) {
  const auto draws = draw_rows(20000, 20000, 0);
  Sample a(20000);
  Sample b(20000);
  a[draws[0].rows.back()] = 3.0;
  b[draws[1].rows.back()] = -5.0;
  EXPECT_EQ(pair_median({a, &draws[0]}, {b, &draws[1]}), 4.0);
}

TEST(NumberCosts, EqualTheQuadraticFormulaForAnyDataAndBandwidth) {
  for (int trial = 0; trial < 3 * shapes; ++trial) {
    SCOPED_TRACE(trial);
    Stream random(3, "costs", trial);
    const Sample a = sample(trial, 2 + random.below(250), random);
    const Sample b = sample(trial + (trial < 2 * shapes ? 0 : 1), 2 + random.below(250), random);
    const double median = median_by_listing(pooled(a, b));
    expect_quadratic_cost(a, b, median, {});
    for (const double factor : {1e-6, 0.05, 100.0})
      expect_quadratic_cost(a, b, factor * median, {factor * median});
  }
}

TEST(NumberCosts, HoldAtTheWidestIntervalsWithMassOnTheirEdges) {
  Stream random(4, "edges");
  Sample a(1100);
  Sample b(1027);
  for (double& x : a) x = 1e-3 * random.normal();
  for (double& x : b) x = random.below(2) == 0 ? 0.5 : 1.0 - 1e-3 * random.uniform();
  expect_quadratic_cost(a, b, 0.4, {0.4});
}

TEST(NumberCosts, OfLongUnsortedColumnsEqualTheQuadraticFormula) {
  // Each value recurs often, so that the formula needs only the distinct ones and no error averages out.
  for (const double offset : {0.0, -1e5}) {
    Stream random(9, "unsorted");
    std::array<Sample, 2> distinct{Sample{offset - 1.0, offset + 2.0}, Sample{offset}};
    std::array<Sample, 2> columns;
    for (const int side : {0, 1}) {
      for (int i = 0; i < 5; ++i) distinct[side].push_back(offset + 2.0 * random.uniform());
      for (int copy = 0; copy < 1111; ++copy)
        columns[side] = pooled(std::move(columns[side]), distinct[side]);
      ASSERT_TRUE(fits_few_intervals(extent_of(columns[side]), interval_width(0.4)));
    }
    const auto& [a, b] = distinct;
    const double expected = mean_kernel(a, a, 0.4) + mean_kernel(b, b, 0.4) - 2.0 * mean_kernel(a, b, 0.4);
    on_every_target([&] { EXPECT_NEAR(fast_cost(columns[0], columns[1], {0.4}, false), expected, 1e-9); });
  }
}

TEST(CostsOnSharedPoints, EqualTheQuadraticFormulaForAnyData) {
  for (int trial = 0; trial < 2 * shapes; ++trial) {
    Stream random(11, "shared points", trial);
    const Sample a = sample(trial, 2 + random.below(trial < shapes ? 60 : 400), random);
    const Sample b = sample(trial, 2 + random.below(trial < shapes ? 60 : 400), random);
    const double sigma = median_by_listing(pooled(a, b));
    const RowBins bins(std::ssize(a), std::ssize(b));
    const Matrix costs = costs_on_shared_points(bins, a, b, sigma);
    const auto mean_of = [&](Index i, Index j) {
      const auto x = bins.cells<const double>(i, a, b);
      const auto y = bins.cells<const double>(j, a, b);
      return mean_kernel({x.begin(), x.end()}, {y.begin(), y.end()}, sigma);
    };
    for (Index i = 0; i < bins.count(); ++i) {
      for (Index j = 0; j < i; ++j)
        ASSERT_NEAR(costs(i, j), mean_of(i, i) + mean_of(j, j) - 2.0 * mean_of(i, j), 1e-8)
            << "trial " << trial;
    }
  }
}

TEST(BinsPValue, EqualsThatFromTheGramMatrix) {
  for (const auto& [m, n] : {std::pair(3, 5), {17, 30}, {40, 88}, {64, 64}}) {
    Stream random(10, "bins", m);
    const Sample values = sample(6, m + n, random);
    const auto kernel = [&](Index i, Index j) { return gauss(values[i], values[j], 2.0); };
    Matrix costs(m + n, m + n);
    for (Index i = 0; i < costs.rows(); ++i) {
      for (Index j = 0; j < i; ++j) costs(i, j) = 2.0 - 2.0 * kernel(i, j);
    }
    std::vector<bool> in_x(m, true);
    in_x.resize(m + n, false);
    const RowBins bins(m, n);
    const double expected = p_by_gram(in_x, kernel);
    on_every_target([&] {
      EXPECT_EQ(bins_p_value(bins, costs.view(), {{.permutations = 99}, Context()}), expected);
    });
  }
}

TEST(LinePValue, EqualsThatFromTheGramMatrix) {
  for (int trial = 0; trial < 2 * shapes; ++trial) {
    Stream random(5, "p", trial);
    const Sample a = sample(trial, trial < shapes ? 63 + trial : 3, random);
    const Sample b = sample(trial, trial < shapes ? 97 : 5, random);
    std::vector<std::pair<double, bool>> rows;
    for (const double x : a) rows.emplace_back(x, false);
    for (const double y : b) rows.emplace_back(y, true);
    std::ranges::sort(rows);
    std::vector<bool> in_x;
    in_x.reserve(rows.size());
    for (const auto& row : rows) in_x.push_back(!row.second);
    const double sigma = median_by_listing(pooled(a, b)) + 1e-3;
    const double expected =
        p_by_gram(in_x, [&](Index i, Index j) { return gauss(rows[i].first, rows[j].first, sigma); });
    on_every_target([&] {
      EXPECT_EQ(line_p_value(a, b, sigma, {{.permutations = 99}, Context()}), expected) << "trial " << trial;
    });
  }
}

TEST(LinePValue, IsTheSameWithTheLabelingsThatAnotherTestLeft) {
  Stream random(7, "spares");
  // One batch holds the first count, and not the others. The last has no room to keep all its batches.
  for (const auto& [permutations, memory_bytes] :
       {std::pair(99, 1 << 30), {1100, 1 << 30}, {4000, 1 << 18}}) {
    SpareBatches spares;
    const Context alone{.memory_bytes = memory_bytes};
    const PermutationOptions options{.permutations = permutations};
    for (const Index m : {40, 40, 50, 30}) {
      const Sample a = sample(0, m, random);
      const Sample b = sample(0, 90 - m, random);
      EXPECT_EQ(line_p_value(a, b, 1.0, {options, alone, &spares}),
                line_p_value(a, b, 1.0, {options, alone}));
    }
  }
}

TEST(PooledLine, CrowdedIntervalsGiveTheFormsOfTheirDistinctValues) {
  // One interval has 200 values, each in a run of 32 rows. A labeling picks the first few of each run.
  Stream random(8, "crowded");
  Sample distinct(200);
  for (double& value : distinct) value = 0.99 * interval_width(1.0) * random.uniform();
  sort_numbers(distinct);
  Sample rows;
  std::vector<std::uint32_t> words;
  std::vector<double> counts;
  for (const double value : distinct) {
    rows.insert(rows.end(), rows_per_pick_word, value);
    const Index picked = random.below(rows_per_pick_word);
    words.insert(words.end(), {~std::uint32_t{0}, (std::uint32_t{1} << picked) - 1});
    counts.push_back(static_cast<double>(picked));
  }
  double own = 0.0;
  double with_all = 0.0;
  for (std::size_t i = 0; i < distinct.size(); ++i) {
    for (std::size_t j = 0; j < distinct.size(); ++j) {
      own += counts[i] * counts[j] * gauss(distinct[i], distinct[j], 1.0);
      with_all += counts[i] * rows_per_pick_word * gauss(distinct[i], distinct[j], 1.0);
    }
  }
  on_every_target([&] {
    const LabelingForms forms = PooledLine(rows, 1.0, interval_width(1.0)).forms({words.data(), 200, 2, 2});
    // The interval's interpolation is good to 2e-10.
    EXPECT_NEAR(forms.own[1] / own, 1.0, 1e-9);
    EXPECT_NEAR(forms.with_all[1] / with_all, 1.0, 1e-9);
  });
}

TEST(LinePValue, HoldsItsLevelUnderTheNull) {
  int rejected = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    Stream random(6, "null", trial);
    const int shape = trial % 2 == 0 ? 1 : 6;
    const PermutationOptions options{.permutations = 39, .seed = random.bits()};
    rejected +=
        line_p_value(sample(shape, 60, random), sample(shape, 15, random), 1.5, {options, Context()}) <= 0.05;
  }
  EXPECT_NEAR(rejected, 50, 21);  // Three standard deviations.
}

TEST(BagPValue, EqualsThatFromTheGramMatrix) {
  const std::vector<std::string> words{"anna", "hannah", "åsa", "otto", "ottmar", "anna"};
  const auto vector_of = [&](Index word) { return ngram_vector(words[word]); };
  const Bag a{{12, 1, 7, 9, 2, 4}, vector_of};
  const Bag b{{9, 6, 7, 20, 1, 3}, vector_of};
  std::vector<Index> word_of;
  for (const Bag* bag : {&a, &b}) {
    for (Index word = 0; word < 6; ++word) word_of.insert(word_of.end(), bag->counts[word], word);
  }
  std::vector<bool> in_x(35, true);
  in_x.resize(word_of.size());
  const double expected = p_by_gram(in_x, [&](Index i, Index j) {
    return 1.0 - 0.5 * squared_distance(vector_of(word_of[i]), vector_of(word_of[j]));
  });
  on_every_target([&] { EXPECT_EQ(bag_p_value(a, b, {{.permutations = 99}, Context()}), expected); });
}

}  // namespace
}  // namespace mmdkit::matching
