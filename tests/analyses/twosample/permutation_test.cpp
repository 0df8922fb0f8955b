#include <gtest/gtest.h>

#include "analyses/twosample/many/compare.hpp"
#include "analyses/twosample/test.hpp"
#include "support/samples.hpp"

namespace mmdkit::twosample {
namespace {

template <typename Code>
Factor factor_of(Index rows, const Code& code_of_row) {
  Factor factor{"column"};
  for (Index row = 0; row < rows; ++row) factor.codes.push_back(code_of_row(row));
  for (Index level = 0; level <= *std::max_element(factor.codes.begin(), factor.codes.end()); ++level) {
    factor.levels.push_back(std::to_string(level));
  }
  return factor;
}

/// Adds one normal effect for each level to its rows.
void add_effects(Matrix& values, const Factor& factor, double size, std::uint64_t seed) {
  const Matrix effects = normal_rows(std::ssize(factor.levels), values.columns(), seed + 1'000'000);
  for (Index i = 0; i < values.rows(); ++i) {
    for (Index k = 0; k < values.columns(); ++k) values(i, k) += size * effects(factor.codes[i], k);
  }
}

template <typename Rejects>
double rejection_rate(int draws, const Rejects& rejects) {
  int count = 0;
  for (int seed = 0; seed < draws; ++seed) count += rejects(seed) ? 1 : 0;
  return static_cast<double>(count) / draws;
}

bool test_rejects(const TwoSamples& samples, std::uint64_t seed, Precision precision = Precision::float64) {
  return *two_sample_test({}, samples, {{.permutations = 99, .seed = seed, .precision = precision}}).reject;
}

// Three standard errors of a rate of 5% in 1,000 draws.
constexpr int null_draws = 1000;
constexpr double level_error = 0.021;

/// The unbiased statistic of a labelling, straight from the Gram matrix.
double plain_mmd2(const Matrix& gram, const LabelBits& labels, double m, double n) {
  std::vector<int> in_x(gram.rows());
  for (Index i = 0; i < gram.rows(); ++i) in_x[i] = labels[i] ? 1 : 0;
  const int* const x = in_x.data();
  long double sums[3] = {};
  for (Index i = 0; i < gram.rows(); ++i) {
    const double* const row = gram.row(i).data();
    for (Index j = 0; j < i; ++j) sums[x[i] + x[j]] += row[j];
  }
  return static_cast<double>(2.0 *
                             (sums[2] / (m * (m - 1.0)) + sums[0] / (n * (n - 1.0)) - sums[1] / (m * n)));
}

TEST(PermutedStatistics, EqualThoseOfThePlainFormula) {
  struct Case {
    Index m;
    Index n;
    double bandwidth;
    double tolerance;
  };
  for (const auto [m, n, bandwidth, tolerance] :
       {Case{150, 190, 2.0, 1e-14}, Case{290, 3, 2.0, 1e-14}, Case{100, 100, 0.1, 1e-17},
        Case{100, 100, 200.0, 1e-14}, Case{1700, 1400, 2.0, 1e-14}}) {
    const Matrix values = normal_rows(m + n, 3, m);
    Matrix gram(m + n, m + n);
    const Kernel kernel{KernelKind::gaussian, bandwidth};
    for (Index i = 0; i < m + n; ++i) {
      for (Index j = 0; j < i; ++j)
        gram(i, j) = kernel(plain_pair(Geometry::squared_distance, values.row(i), values.row(j)));
    }
    const TestResult result = two_sample_test({.threads = 2}, {view_source(values.view()), m},
                                              {{.permutations = 40, .bins = 0}, {.bandwidth = bandwidth}});
    const Design design(m, n);
    const Labelings labelings(design, 40, 0);
    EXPECT_NEAR(result.mmd2, plain_mmd2(gram, labelings.draw(0), m, n), 1e-14);
    for (const Index b : {1, 17, 40})
      EXPECT_NEAR(result.null_statistics[b - 1], plain_mmd2(gram, labelings.draw(b), m, n), tolerance) << m;
  }
}

TEST(Mmd2, IgnoresTheOrderOfSamplesAndRowsAndACommonShift) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Stream random(seed, "shapes");
    const Index m = 3 + random.below(200);
    const Index n = 3 + random.below(200);
    Matrix values = normal_rows(m + n, 1 + random.below(20), seed);
    for (double& value : values.values())
      value = std::round(value * 1024.0) / 1024.0;  // So that the shift is exact.
    const TestOptions options{{.permutations = 0}, {static_cast<KernelKind>(seed % 3), 3.0}};
    const SourcePointer rows = view_source(values.view());
    const TestResult expected = two_sample_test({}, {rows, m}, options);

    std::vector<Index> swapped = indices({0, m + n});
    std::rotate(swapped.begin(), swapped.begin() + m, swapped.end());
    random.shuffle(std::span(swapped).first(n));
    const TestResult reordered = two_sample_test({}, {select_rows(rows, swapped), n}, options);
    for (double& value : values.values()) value += 1e9;
    for (const TestResult& result : {reordered, two_sample_test({}, {rows, m}, options)}) {
      EXPECT_NEAR(result.mmd2, expected.mmd2, 1e-14);
      EXPECT_NEAR(*result.variance, *expected.variance, 1e-10 * *expected.variance);
    }
  }
}

TEST(Level, HoldsForUnequalSizes) {
  const auto rejects = [](int seed) {
    return test_rejects({matrix_source(normal_rows(220, 3, seed)), 200}, seed);
  };
  EXPECT_NEAR(rejection_rate(null_draws, rejects), 0.05, 0.02);
}

TEST(Level, HoldsInSinglePrecision) {
  const auto rejects = [](int seed) {
    return test_rejects({matrix_source(normal_rows(60, 10, seed, 50.0)), 25}, seed, Precision::float32);
  };
  EXPECT_NEAR(rejection_rate(null_draws, rejects), 0.05, level_error);
}

TEST(Level, HoldsAcrossSitesOnlyWithStrata) {
  const Factor sites = factor_of(80, [](Index row) { return row < 32 || row >= 72 ? 0 : 1; });
  const auto rejects = [&](int seed, const Factor& strata) {
    Matrix values = normal_rows(80, 50, seed);
    for (Index i = 0; i < 80; ++i) {
      for (double& value : values.row(i)) value += static_cast<double>(sites.codes[i]);
    }
    return test_rejects({view_source(values.view()), 40, strata}, seed);
  };
  EXPECT_NEAR(rejection_rate(4 * null_draws, [&](int seed) { return rejects(seed, sites); }), 0.05,
              level_error / 2);
  EXPECT_GT(rejection_rate(50, [&](int seed) { return rejects(seed, {}); }), 0.95);
}

TEST(Level, HoldsForReplicatesOnlyWithSubjects) {
  const Factor people = factor_of(60, [](Index row) { return row / 3; });
  const auto rejects = [&](int seed, const Factor& subjects) {
    Matrix values = normal_rows(60, 50, seed);
    add_effects(values, people, 10.0, seed);
    return test_rejects({view_source(values.view()), 30, {}, subjects}, seed);
  };
  EXPECT_NEAR(rejection_rate(null_draws, [&](int seed) { return rejects(seed, people); }), 0.05, level_error);
  EXPECT_GT(rejection_rate(50, [&](int seed) { return rejects(seed, {}); }), 0.95);
}

TEST(Level, HoldsForPairedReplicatesAloneAndInStrata) {
  const Factor people = factor_of(60, [](Index row) { return row % 30 / 3; });
  for (const Factor& strata : {Factor(), factor_of(60, [](Index row) { return row % 30 / 12; })}) {
    const auto rejects = [&](int seed) {
      Matrix values = normal_rows(60, 20, seed);
      add_effects(values, people, 10.0, seed);
      add_effects(values, factor_of(60, [](Index row) { return row / 3; }), 10.0, seed + null_draws);
      return test_rejects({view_source(values.view()), 30, strata, people}, seed);
    };
    EXPECT_NEAR(rejection_rate(null_draws, rejects), 0.05, level_error);
  }
}

TEST(Level, HoldsAfterASweep) {
  const auto rejects = [](int seed) {
    return *sweep({}, {matrix_source(normal_rows(45, 2, seed)), 20},
                  {{.permutations = 99, .seed = static_cast<std::uint64_t>(seed)}})
                .reject;
  };
  EXPECT_NEAR(rejection_rate(null_draws, rejects), 0.05, level_error);
}

TEST(Level, HoldsForAllPairsAfterHolm) {
  const auto rejects = [](int seed) {
    Cohort cohort{.values = matrix_source(normal_rows(48, 3, seed))};
    cohort.groups = factor_of(48, [](Index row) { return row / 12; });
    return *compare({}, cohort, {{{.permutations = 239, .seed = static_cast<std::uint64_t>(seed)}}})
                .p_value <= 0.05;
  };
  const double rate = rejection_rate(null_draws, rejects);
  EXPECT_LT(rate, 0.05 + level_error);
  EXPECT_GT(rate, 0.02);
}

/// 5 x 5 unit blobs 10 apart; those of X have a correlation of 0.8.
TwoSamples blobs(std::uint64_t seed) {
  Matrix values = normal_rows(1000, 2, seed);
  Stream random(seed, "blobs");
  for (Index i = 0; i < 1000; ++i) {
    if (i < 500) values(i, 1) = 0.8 * values(i, 0) + 0.6 * values(i, 1);
    for (double& value : values.row(i)) value += 10.0 * static_cast<double>(random.below(5));
  }
  return {matrix_source(std::move(values)), 500};
}

TEST(Sweep, FindsAFineDifferenceThatTheMedianMisses) {
  EXPECT_GE(
      rejection_rate(40, [](int seed) { return *sweep({}, blobs(seed), {{.permutations = 199}}).reject; }),
      0.85);
  const auto at_median = [](int seed) {
    return *two_sample_test({}, blobs(seed), {{.permutations = 99, .views = {ViewKind::kernel}}}).reject;
  };
  EXPECT_LE(rejection_rate(40, at_median), 0.15);
}

}  // namespace
}  // namespace mmdkit::twosample
