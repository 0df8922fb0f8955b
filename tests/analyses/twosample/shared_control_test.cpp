// The sums of a group and a shared control against the kernel matrix of their pooled rows.
#include "analyses/twosample/control/shared_control.hpp"

#include <gtest/gtest.h>

#include "analyses/twosample/control/control_draws.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "kernel/sums/evaluate.hpp"
#include "support/brute_force.hpp"

namespace mmdkit::twosample {
namespace {

constexpr double control_sigma = 1.5;
/// Sums of a few hundred kernel values in [0, 1].
constexpr double row_sum_rounding = 1e-11;

SharedControl control_of(const Matrix& rows, Range controls, std::vector<Index> classes = {}) {
  const SourcePointer source = view_source(rows.view());
  ControlSums within;
  return {{},
          *source,
          indices(controls),
          std::move(classes),
          make_metric({}, *source, Geometry::squared_distance),
          {contrast_kernel({}, control_sigma)},
          within};
}

/// The first m rows of `gram` are the group's.
void expect_row_sums(const KernelSums& sums, const Matrix& gram, Index m) {
  ASSERT_EQ(std::ssize(sums.with_x), gram.rows());
  for (Index i = 0; i < gram.rows(); ++i) {
    double with[2] = {};
    for (Index j = 0; j < gram.rows(); ++j) with[j < m ? 0 : 1] += i == j ? 0.0 : gram(i, j);
    ASSERT_NEAR(sums.with_x[i], with[0], row_sum_rounding) << i;
    ASSERT_NEAR(sums.with_y[i], with[1], row_sum_rounding) << i;
    ASSERT_EQ(sums.with_self[i], 1.0) << i;
  }
}

TEST(SharedControl, SumsEachRowOverBothGroupsAroundTheTileSide) {
  for (const Index n : {PackedBlock::side - 1, PackedBlock::side, PackedBlock::side + 1}) {
    for (const Index m : {Index{5}, n}) {
      const Matrix rows = normal_rows(m + n, 6, 1);
      const Matrix gram = gaussian_gram(rows.view(), control_sigma);
      const SharedControl control = control_of(rows, {m, m + n});
      const PackedBlock own(control.metric(), rows.view().row_block({0, m}));
      const Index first_control = round_up(m, value_columns_step);
      Matrix room(round_up(m, value_rows_step), first_control + round_up(n, value_columns_step));
      const MutableMatrixView kept = room.view().block({0, m}, {first_control - m, first_control + n});

      expect_row_sums(control.sums({.design = Design(m, n), .own = own}, kept), gram, m);

      for (Index i = 0; i < m; ++i) {
        for (Index j = 0; j < m + n; ++j)
          ASSERT_NEAR(kept(i, j), i == j ? 0.0 : gram(i, j) / (j < m ? 2 : 1), mean_rounding);
      }
    }
  }
}

TEST(SharedControl, LeavesAGroupOfControlsOutOfTheOthers) {
  const Matrix rows = normal_rows(160, 3, 1);
  const SharedControl control = control_of(rows, {0, 160});
  const PackedBlock own(control.metric(), rows.view().row_block({0, 9}));

  const KernelSums sums =
      control.sums({.design = Design(9, 151), .own = own, .among_controls = indices({0, 9})});

  expect_row_sums(sums, gaussian_gram(rows.view(), control_sigma), 9);
}

TEST(SharedControl, WeightsEachTermByTheGroupsFractionOfItsStratum) {
  // The strata have 3 and 4 rows of the group, and 50 and 100 controls.
  const Matrix rows = normal_rows(157, 3, 1);
  const Matrix gram = gaussian_gram(rows.view(), control_sigma);
  const Factor strata = numbered_factor(157, 2, [](Index row) { return row % 3 == 0 ? 0 : 1; });
  const double fractions[] = {3.0 / 53, 4.0 / 104};
  const SharedControl control = control_of(rows, {7, 157}, {strata.codes.begin() + 7, strata.codes.end()});
  const PackedBlock own(control.metric(), rows.view().row_block({0, 7}));

  const KernelSums sums = control.sums({.design = Design(7, 150, strata), .own = own});

  expect_row_sums(sums, gram, 7);
  for (Index i = 0; i < 157; ++i) {
    double weighted = 0.0;
    for (Index j = 0; j < 157; ++j) weighted += i == j ? 0.0 : fractions[strata.codes[j]] * gram(i, j);
    ASSERT_NEAR(sums.with_others[i], weighted, row_sum_rounding) << i;
    double in_stratum = 0.0;
    for (Index j = 0; j < 157; ++j)
      in_stratum += i != j && strata.codes[j] == strata.codes[i] ? gram(i, j) : 0.0;
    ASSERT_NEAR(sums.in_stratum[i], in_stratum, row_sum_rounding) << i;
  }
}

TEST(ControlDraws, ListsFewRowsThatAddUpToTheMarkedControlsOfEachStratum) {
  const Matrix rows = normal_rows(600, 3, 1);
  const Factor strata = numbered_factor(600, 2, [](Index row) { return row % 2; });
  const SharedControl control = control_of(rows, {0, 600}, {strata.codes.begin(), strata.codes.end()});
  const auto shape_of = [&](Index in_first, Index in_second) {
    std::vector<Index> of_rows(in_first, 0);
    of_rows.resize(in_first + in_second, 1);
    return GroupShape(of_rows, false, control);
  };
  const std::array shapes{shape_of(60, 9), shape_of(3, 20), shape_of(0, 2)};
  const ControlDraws draws({}, control, std::array{&shapes[0], &shapes[1], &shapes[2]}, {100, 140}, 1, true);

  Index marked_rows = 0;
  Index listed_rows = 0;
  for (const Index draw : indices(draws.draws())) {
    for (const GroupShape& shape : shapes) {
      for (const GroupShape::Part& part : shape.parts) {
        std::vector<const double*> listed;
        draws.list_marked_rows(draw, part, listed);
        marked_rows += std::ssize(draws.marked_controls(draw, part));
        listed_rows += std::ssize(listed);
        for (Index j = 0; j < rows.columns(); ++j) {
          double gap = 0.0;
          for (const Index marked : draws.marked_controls(draw, part)) gap += rows(marked, j);
          for (const double* row : listed) gap -= row[j];
          ASSERT_NEAR(gap, 0.0, row_sum_rounding);
        }
      }
    }
  }
  EXPECT_LT(listed_rows, 0.6 * marked_rows);
}

TEST(SharedControl, AveragesTheKernelOverEachPairOfSubjects) {
  const Matrix rows = normal_rows(165, 3, 1);
  const Matrix expected = subject_gram(gaussian_gram(rows.view(), control_sigma), 5);
  const Factor subjects = numbered_factor(165, 33, [](Index row) { return row / 5; });
  const SharedControl control =
      control_of(rows, {15, 165}, {subjects.codes.begin(), subjects.codes.begin() + 150});
  const PackedBlock own(control.metric(), rows.view().row_block({0, 15}));

  const Matrix table = control.unit_table(Design(15, 150, {}, subjects), own);

  ASSERT_EQ(table.rows(), 33);
  for (std::size_t i = 0; i < table.values().size(); ++i)
    ASSERT_NEAR(table.values()[i], expected.values()[i], mean_rounding) << i;
}

}  // namespace
}  // namespace mmdkit::twosample
