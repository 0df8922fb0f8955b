#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyses/twosample/measure_rows.hpp"
#include "engine/tiles/pair_table.hpp"
#include "parallel/tasks.hpp"

// The driver of many tests: what they share, and whether each takes one thread or all ranks.
namespace mmdkit::twosample {

/// The largest of many tests.
struct TestSize {
  Index rows = 0;
  Index features = 1;
  Index labelings = 0;
  Index kernels = 1;
  /// Whether it needs no reading and no communication.
  bool local = true;
  /// Whether it may hold all its distances, and go through them for each labeling.
  bool classical = false;
  /// The least memory that it takes on one thread, if that is known.
  Index least_bytes = 0;
};

/// The size of the largest of many tests of one plan.
TestSize size_of_tests(const TestShape& shape, const KernelPlan& plan, const PermutationOptions& options);

/// Collective. Whether `count` such tests are too large for a thread each, or too few to keep all threads
/// busy.
bool needs_all_ranks(const Context& context, Index count, const TestSize& size);

/// Collective. The tasks for `count` such tests.
Tasks tasks_of_tests(const Context& context, std::string name, Index count, const TestSize& size);

/// Collective. For a plan's `cache_bytes`: what lets such tests among these rows take a thread each, if they
/// are too small to be shared well.
Index side_by_side_bytes(const Context& context, const RowSource& rows, const TestSize& size);

/// Collective. The result of test(number, team) for each number, as from distribute_tasks. The team is one
/// thread or all ranks, and the result must not depend on which.
template <typename Result, typename Test>
std::vector<Result> distribute_tests(const Context& context, const std::string& name, Index count,
                                     const TestSize& size, const Test& test) {
  return distribute_tasks<Result>(context, tasks_of_tests(context, name, count, size), test);
}

/// Two samples among some rows.
struct Subset {
  /// The first m are X.
  std::vector<Index> rows;
  Index m = 0;
};

/// The factors are those of all the rows, and either may be empty.
Design design_of(const Subset& subset, const Factor& strata, const Factor& subjects);

/// Rows of which many subsets are tested. As far as the memory allows, every rank keeps their distances, or
/// else the rows, so that a subset costs no reading and no communication. Its tiles have the same bits
/// whatever is kept.
class SharedSamples {
 public:
  struct Needs {
    /// Whether the tests read the rows themselves.
    bool rows = false;
    /// The kinds of pairs that they take from here, and how many all tests together take of each.
    std::set<Geometry> geometries;
    double pairs = 0.0;
    Precision precision = Precision::float64;
    /// The least that one test takes, which must be left for it.
    Index test_bytes = 0;
  };

  /// Collective. The context holds the source.
  SharedSamples(const Context& context, SourcePointer rows, const Needs& needs);

  /// Whether all needs are met from memory.
  [[nodiscard]] bool local() const { return local_; }
  [[nodiscard]] Index held_bytes() const { return held_bytes_; }

  [[nodiscard]] const SourcePointer& rows() const { return rows_; }
  /// Collective. The plan's kernels, with bandwidths from all the rows.
  [[nodiscard]] std::vector<Kernel> settle(const Context& context, const KernelPlan& plan,
                                           std::uint64_t seed) const;
  /// The listed rows, as those of one test.
  [[nodiscard]] PooledRows subset(std::vector<Index> row_list) const;

 private:
  /// Collective. Copies the rows to every rank, once. If they do not fit, the tests are not local.
  void keep_rows(const Context& context, Index budget_bytes);

  /// What `rows_` shows, if they are kept.
  Matrix values_;
  SourcePointer rows_;
  std::map<Geometry, KnownPairs> pairs_;
  Precision precision_;
  bool local_ = true;
  Index held_bytes_ = 0;
};

}  // namespace mmdkit::twosample
