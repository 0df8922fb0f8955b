#include "engine/landmarks/feature_blocks.hpp"

#include <gtest/gtest.h>

#include "base/random.hpp"
#include "data/sources/views.hpp"

namespace mmdkit {
namespace {

TEST(FeatureBlocks, MomentsEqualThePlainSumsHoweverFewRowsHaveAWeight) {
  constexpr Index rows = 7000;
  Stream random(0, "moments");
  Matrix data(rows, 3);
  for (double& value : data.values()) value = random.normal();
  std::vector<double> values(rows);
  for (double& value : values) value = random.normal();

  const Context context{.threads = 2};
  for (const bool keep : {false, true}) {
    FeatureBlocks blocks(context, view_source(data.view()), scaled_columns({0, 0, 0}, {1, 1, 1}), keep);
    for (const Index step : {Index{1}, Index{10}, Index{900}, 2 * rows}) {
      std::vector<double> weights(rows);
      for (Index i = step - 1; i < rows; i += step) weights[i] = random.normal();
      const FeatureBlocks::Moments found = blocks.moments(context, weights, values);
      const auto plain_sum = [&](const auto& term) {
        double sum = 0.0;
        for (Index i = 0; i < rows; ++i) sum += term(i);
        return sum;
      };
      EXPECT_NEAR(found.products(0, 2),
                  plain_sum([&](Index i) { return weights[i] * data(i, 0) * data(i, 2); }), 1e-10);
      EXPECT_NEAR(found.weighted[1], plain_sum([&](Index i) { return weights[i] * data(i, 1); }), 1e-10);
      EXPECT_NEAR(found.valued[2], plain_sum([&](Index i) { return values[i] * data(i, 2); }), 1e-10);
    }
  }
}

}  // namespace
}  // namespace mmdkit
