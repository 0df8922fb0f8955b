#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyses/twosample/sums/measure.hpp"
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
};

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
  [[nodiscard]] const Metric& metric(Geometry geometry) const { return pairs_.at(geometry).metric; }

  /// Collective, unless local. The tiles of the listed rows.
  [[nodiscard]] std::unique_ptr<TileSource> tiles(const Context& context, Geometry geometry,
                                                  std::vector<Index> row_list) const;
  /// Collective. The sample of distances that sample_distances takes of all the rows.
  [[nodiscard]] DistanceSample sample(const Context& context, Geometry geometry, std::uint64_t seed,
                                      Index count) const;
  /// Collective. measure_all of the listed rows.
  [[nodiscard]] std::vector<Measurement> measure(const Context& context, const std::vector<Index>& row_list,
                                                 const MeasureRequest& request,
                                                 std::vector<PassKernel> kernels) const;

 private:
  struct Pairs {
    Metric metric;
    /// The table is empty unless it is kept.
    Matrix table;
  };

  /// Collective. Copies the rows to every rank, once. If they do not fit, the tests are not local.
  void keep_rows(const Context& context, Index budget_bytes);

  /// What `rows_` shows, if they are kept.
  Matrix values_;
  SourcePointer rows_;
  std::map<Geometry, Pairs> pairs_;
  bool local_ = true;
  Index held_bytes_ = 0;
};

}  // namespace mmdkit::twosample
