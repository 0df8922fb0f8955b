// The loops for one feature and for many labelings, against the plain formulas. Their inputs are exactly as
// long as they need be, so that a sanitizer sees any stray access.

#include "kernel/sums/line_sums.hpp"

#include <algorithm>

#include "kernel/sums/labelled_sums.hpp"
#include "support/each_target.hpp"
#include "support/samples.hpp"

namespace mmdkit {
namespace {

/// These lengths lie on either side of the ends of vectors, of batches and of a chunk.
constexpr std::array<Index, 12> lengths{1, 3, 4, 5, 7, 8, 9, 12, 13, 127, 128, 129};

std::vector<double> normal_values(Index count, std::uint64_t seed) {
  const Matrix values = normal_rows(1, count, seed);
  return {values.values().begin(), values.values().end()};
}

std::vector<double> ascending(std::vector<double> values) {
  std::ranges::sort(values);
  return values;
}

std::vector<std::uint32_t> random_words(Index count) {
  Stream random(count, "words");
  std::vector<std::uint32_t> words(count);
  for (std::uint32_t& word : words) word = random.bits();
  return words;
}

TEST_P(OnEachTarget, TheExtentSkipsMissingValues) {
  for (const Index length : lengths) {
    std::vector<double> values = normal_values(length, length);
    for (Index i = 1; i < length; i += 3) values[i] = not_a_number;

    const Extent extent = extent_of(values);

    std::erase_if(values, [](double value) { return std::isnan(value); });
    EXPECT_EQ(extent.count, std::ssize(values));
    EXPECT_EQ(extent.low, std::ranges::min(values));
    EXPECT_EQ(extent.high, std::ranges::max(values));
  }
  EXPECT_EQ(extent_of(std::vector(9, not_a_number)).count, 0);
}

TEST_P(OnEachTarget, NumbersSortAsInTheStandardLibrary) {
  for (const Index length : {0, 1, 129, 1000}) {
    std::vector<double> values = normal_values(length, 1);
    const std::vector<double> expected = ascending(values);
    sort_numbers(values);
    EXPECT_EQ(values, expected);
  }
}

TEST_P(OnEachTarget, IntervalMomentsAreSumsOfPowers) {
  constexpr double origin = -8.0;
  constexpr double width = 0.25;
  for (const Index length : lengths) {
    std::vector<double> values = normal_values(length, 2);
    for (double& value : values) value = origin + width * (value - std::floor(value));
    std::vector<double> moments(moments_per_interval, 1.0);
    std::vector<double> expected = moments;
    for (const double value : values) {
      for (Index k = 0; k < moments_per_interval; ++k)
        expected[k] += std::pow((value - origin) / width - 0.5, k);
    }

    add_interval_moments(values, origin, width, moments);

    // A moment is a sum of up to 129 terms of at most 1.
    for (std::size_t i = 0; i < moments.size(); ++i) ASSERT_NEAR(moments[i], expected[i], 1e-13) << length;
  }
}

TEST_P(OnEachTarget, GaussianSumsOnALineFollowTheFormula) {
  for (const Index length : lengths) {
    const std::vector<double> x = ascending(normal_values(length, 3));
    const std::vector<double> w = normal_values(length, 4);
    const std::vector<double> targets = ascending(normal_values(length + 2, 5));
    PointSet points(length);
    for (Index j = 0; j < length; ++j) points.add(x[j], w[j]);
    for (const double sigma : {0.02, 3.0}) {
      const auto sum_at = [&](double y) {
        double sum = 0.0;
        for (Index j = 0; j < length; ++j) sum += w[j] * std::exp(-0.5 * std::pow((x[j] - y) / sigma, 2));
        return sum;
      };
      double form = 0.0;
      for (Index i = 0; i < length; ++i) form += w[i] * sum_at(x[i]);
      std::vector<double> sums(targets.size());

      gauss_sums(points, sigma, targets, sums);

      // Each pair that is out of reach leaves out under 6e-12, and few are near that.
      EXPECT_NEAR(gauss_form(points, sigma), form, 1e-10) << length;
      for (std::size_t i = 0; i < sums.size(); ++i) ASSERT_NEAR(sums[i], sum_at(targets[i]), 1e-10) << length;
    }
  }
}

TEST_P(OnEachTarget, PickedRowsAreCountedAcrossWords) {
  constexpr Index labelings = 5;
  const std::vector<std::uint32_t> words = random_words(3 * labelings);
  const PickedRows picked{words.data(), 3, labelings, labelings};
  for (const Range rows : {Range{0, 96}, Range{7, 7}, Range{31, 33}, Range{32, 64}, Range{5, 95}}) {
    std::vector<double> expected(labelings);
    for (Index l = 0; l < labelings; ++l) {
      for (const Index row : indices(rows)) expected[l] += picked(row / 32, l) >> (row % 32) & 1;
    }
    std::vector<double> counts(labelings, not_a_number);

    count_picked(picked, rows, counts);

    EXPECT_EQ(counts, expected);
  }
}

TEST_P(OnEachTarget, TheTermsOfPickedRowsAreAdded) {
  constexpr Index width = terms_per_picked_row;
  std::vector<std::uint32_t> words = random_words(5);
  words.insert(words.end(), {0, ~std::uint32_t{0}});
  const std::vector<double> terms = normal_values(rows_per_pick_word * width, 6);
  std::vector<double> sums(words.size() * width, 1.0);

  add_picked_terms(words, terms, sums);

  for (Index i = 0; i < std::ssize(sums); ++i) {
    double expected = 1.0;
    for (Index row = 0; row < rows_per_pick_word; ++row)
      expected += (words[i / width] >> row & 1) * terms[row * width + i % width];
    ASSERT_NEAR(sums[i], expected, 1e-13);  // The sum has up to 32 terms, in another order.
  }
}

TEST_P(OnEachTarget, AMultipleIsAddedUpToTheLastTerm) {
  for (const Index length : lengths) {
    const std::vector<double> terms = normal_values(length, 7);
    std::vector<double> sums(length, 3.0);

    add_multiple(-0.5, terms, sums);

    // Halving is exact, so fusing the product with the sum changes nothing.
    for (Index i = 0; i < length; ++i) ASSERT_EQ(sums[i], 3.0 - 0.5 * terms[i]);
  }
}

}  // namespace
}  // namespace mmdkit
