#include <gmock/gmock.h>

#include <Eigen/Core>
#include <mmdkit/mmdkit.hpp>

namespace mmdkit {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

TestOptions with_bandwidth(double sigma) {
  TestOptions options;
  options.kernel.bandwidth = sigma;
  return options;
}

TEST(Library, HoldsForEveryKindOfEigenObject) {
  const Eigen::Vector2d x(0, 1);
  Eigen::Matrix<double, 4, 2, Eigen::RowMajor> wide;
  wide << 7, 10, 7, 11, 7, 12, 7, 13;
  const Eigen::Vector4f floats(10, 11, 12, 13);
  const Eigen::RowVector4d row(10, 11, 12, 13);
  for (const Samples& y : {Samples(wide.col(1)), Samples(floats), Samples(row.transpose()),
                           Samples(floats.array() * 1), Samples(&wide(0, 1), 4, 1, 2)}) {
    const auto result = test(x, y, with_bandwidth(1));
    EXPECT_NEAR(result.mmd2, 0.956759250071, 1e-12);
    EXPECT_EQ(result.p_value, 1.0 / 15);
    EXPECT_THAT(result.warnings, Contains(HasSubstr("cannot go below")));
  }
}

TEST(Library, TakesStrata) {
  const std::vector<double> cases{1, 1, 1, 1, 1, 1, 4, 4};
  const std::vector<double> controls{0, 0, 3, 3, 3, 3, 3, 3};
  Samples x(cases.data(), 8, 1, 1);
  Samples y(controls.data(), 8, 1, 1);
  x.strata = {"A", "A", "A", "A", "A", "A", "B", "B"};
  EXPECT_THAT([&] { (void)test(x, y); }, ThrowsMessage<Error>(HasSubstr("only one")));
  y.strata = {"A", "A", "B", "B", "B", "B", "B", "B"};
  const auto result = test(x, y, with_bandwidth(2));
  EXPECT_NEAR(result.statistic, 0.071222593299, 1e-12);
  EXPECT_EQ(result.p_value, 31.0 / 784);
}

TEST(Library, WeighsTheTrainingRows) {
  Eigen::VectorXd train = Eigen::VectorXd::Zero(100);
  train.tail(20).setConstant(10);
  const auto result =
      kmm(train, 10 - train.array(), {.kernel = {.bandwidth = 1}, .ridge = 0, .tolerance = 1e-10});
  EXPECT_NEAR(Eigen::Map<const Eigen::VectorXd>(result.weights.data(), 100).tail(20).mean(), 4.0, 1e-4);
}

TEST(Library, MatchSkipsMissingCellsAndTestRefusesThem) {
  Eigen::MatrixXd a(4, 2);
  a << 1, 50, 2, 60, 3, 70, NAN, 80;
  const Eigen::MatrixXd b = a.rowwise().reverse();
  Samples named(a);
  named.features = {"small", "large"};
  const auto result = match(named, b);
  ASSERT_EQ(result.matches.size(), 2);
  EXPECT_EQ(result.matches[0].b, 1);
  EXPECT_EQ(result.a[0].name, "small");
  EXPECT_EQ(result.a[0].missing, 1);
  EXPECT_THAT([&] { (void)test(a, b); }, ThrowsMessage<Error>(HasSubstr("x: row \"3\"")));
}

TEST(Library, RefusesShapesAndOptionsThatMakeNoProblem) {
  const Eigen::MatrixXd x = Eigen::MatrixXd::Identity(5, 3);
  EXPECT_THAT([&] { (void)sweep(x, x.leftCols(2)); }, ThrowsMessage<Error>(HasSubstr("features")));
  EXPECT_THAT([&] { (void)test(x, Eigen::MatrixXd()); }, ThrowsMessage<Error>(HasSubstr("y is 0 x 0")));
  EXPECT_THAT([&] { (void)test(x, x, with_bandwidth(0)); }, ThrowsMessage<Error>(HasSubstr("bandwidth")));
  EXPECT_THAT([&] { (void)test(x, x, {}, {.threads = 0}); }, ThrowsMessage<Error>(HasSubstr("threads")));
}

}  // namespace
}  // namespace mmdkit
