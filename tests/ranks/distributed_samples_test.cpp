// Every test holds on any number of ranks. What it expects is the result of one rank on the whole samples.
#include <gmock/gmock.h>
#include <mpi.h>

#include "mmdkit/mmdkit.hpp"
#include "parallel/communicator.hpp"
#include "support/samples.hpp"

namespace mmdkit {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class SpreadSamples : public testing::Test {
 protected:
  static constexpr Index m = 700;
  static constexpr Index n = 600;

  const Resources ranks{MPI_Comm_c2f(MPI_COMM_WORLD), 1};
  const Resources alone{.threads = 1};
  const Communicator comm = Communicator::duplicate(*ranks.communicator);
  const Matrix values = normal_rows(m + n, 3, 1);
  const Range own_x = comm.part(m);
  /// Of several ranks, the root has none.
  const Range own_y = comm.size() == 1 ? Range{m, m + n}
                      : comm.is_root() ? Range{m, m}
                                       : shifted(even_part(n, comm.size() - 1, comm.rank() - 1), m);
  Samples x = rows({0, m});
  Samples y = rows({m, m + n});
  Samples part_x = spread(own_x);
  Samples part_y = spread(own_y);

  static Range shifted(Range range, Index by) { return {range.begin + by, range.end + by}; }
  [[nodiscard]] Samples rows(Range range) const {
    return {values.row(range.begin).data(), range.size(), 3, 3};
  }
  [[nodiscard]] Samples spread(Range range) const {
    Samples part = range.empty() ? Samples(nullptr, 0, 0, 0) : rows(range);
    part.spread = true;
    return part;
  }

  void name_rows(std::vector<std::string> Samples::*names, const std::function<Index(Index)>& number) {
    const auto name = [&](Samples& samples, Range range) {
      for (const Index row : indices(range)) (samples.*names).push_back("no " + std::to_string(number(row)));
    };
    name(x, {0, m});
    name(y, {m, m + n});
    name(part_x, own_x);
    name(part_y, own_y);
  }

  [[nodiscard]] std::vector<double> of_own_rows(const std::vector<double>& all) const {
    std::vector<double> own(all.begin() + own_x.begin, all.begin() + own_x.end);
    own.insert(own.end(), all.begin() + own_y.begin, all.begin() + own_y.end);
    return own;
  }

  void expect_same_test(const TestOptions& options) {
    const TestResult expected = test(x, y, options, alone);
    const TestResult found = test(part_x, part_y, options, ranks);
    EXPECT_EQ(std::tie(found.m, found.n, found.statistic, found.variance, found.share_upper, found.p_value),
              std::tie(m, n, expected.statistic, expected.variance, expected.share_upper, expected.p_value));
    EXPECT_EQ(found.null_statistics, expected.null_statistics);
    const bool has_subjects = !x.subjects.empty();
    EXPECT_EQ(found.row_sums_x, has_subjects ? expected.row_sums_x : of_own_rows(expected.row_sums_x));
    EXPECT_EQ(found.row_sums_y, has_subjects ? expected.row_sums_y : of_own_rows(expected.row_sums_y));
  }
};

TEST_F(SpreadSamples, GiveTheBitsOfWholeOnes) {
  expect_same_test({{.permutations = 19}});
  expect_same_test({{.permutations = 19, .landmarks = 16}});
  expect_same_test({.null = Null::gamma});
}

TEST_F(SpreadSamples, BringTheirStrata) {
  name_rows(&Samples::strata, [](Index row) { return 9 - row % 4; });
  expect_same_test({{.permutations = 19}});
  expect_same_test({{.permutations = 19, .landmarks = 16}});
}

TEST_F(SpreadSamples, BringSubjectsThatSpanRanks) {
  name_rows(&Samples::subjects, [](Index row) { return row % 20 + (row < m ? 0 : 20); });
  expect_same_test({{.permutations = 19}});
  expect_same_test({{.permutations = 19, .landmarks = 16}});
}

TEST_F(SpreadSamples, MayStandBesideAWholeOne) {
  const TestOptions options{{.permutations = 19}};
  const TestResult expected = test(x, y, options, alone);
  EXPECT_EQ(test(x, part_y, options, ranks).row_sums_x, expected.row_sums_x);
  EXPECT_EQ(test(x, y, options, ranks).row_sums_x, expected.row_sums_x);
}

TEST_F(SpreadSamples, ServeASweepAndKernelMeanMatching) {
  const SweepOptions grid{{.permutations = 19}, {KernelKind::gaussian}, {0.5, 2.0}};
  EXPECT_EQ(sweep(part_x, part_y, grid, ranks).sweep.back().null_statistics,
            sweep(x, y, grid, alone).sweep.back().null_statistics);
  const KmmOptions options{.kernel = {.bandwidth = 1.0}, .max_iterations = 3};
  EXPECT_EQ(kmm(part_x, part_y, options, ranks).weights, kmm(x, y, options, alone).weights);
}

TEST_F(SpreadSamples, AreRefusedOnAllRanksIfTheyDoNotFit) {
  const auto expect_refusal = [&](const Samples& own, const std::string& words) {
    EXPECT_THAT([&] { (void)test(own, part_y, {}, ranks); }, ThrowsMessage<Error>(HasSubstr(words)));
  };
  EXPECT_THAT([&] { (void)match(part_x, part_y, {}, ranks); },
              ThrowsMessage<Error>(HasSubstr("whole columns")));
  expect_refusal(spread({}), "x is 0 x 0");
  Samples with_one_name = part_x;
  with_one_name.strata = {"a"};
  expect_refusal(with_one_name, "x.strata has 1 name for");
  if (comm.size() == 1) return;

  Samples narrow(values.row(0).data(), 5, 2, 3);
  narrow.spread = true;
  expect_refusal(comm.rank() == 1 ? narrow : part_x, "x has 3 columns on rank 0 and 2 on rank 1");
  expect_refusal(comm.rank() == 1 ? x : part_x, "x.spread is set on only some ranks");
  if (comm.rank() == 1) part_x.features = {"a", "b", "c"};
  expect_refusal(part_x, "x.features differs between ranks 0 and 1");
}

}  // namespace
}  // namespace mmdkit

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const int failed = RUN_ALL_TESTS();
  MPI_Finalize();
  return failed;
}
