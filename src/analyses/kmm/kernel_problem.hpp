#pragma once

#include "analyses/kmm/solver.hpp"

namespace mmdkit::weighting {

/// The pooled rows of the two samples.
struct TrainAndTest {
  /// The first m rows are the training sample, and the others the test sample.
  SourcePointer rows;
  Index m = 0;
  /// Each row's sampling weight, with a mean of 1 in each sample. Empty if all are equal.
  std::span<const double> sampling;

  [[nodiscard]] Index n() const { return rows->rows() - m; }
  [[nodiscard]] double weight(Index row) const { return sampling.empty() ? 1.0 : sampling[row]; }
  /// The sampling weights of some rows, with 0 for the other pooled rows.
  [[nodiscard]] RowVector weights_of(Range some) const {
    RowVector weights(rows->rows());
    for (Index row = some.begin; row < some.end; ++row) weights[row] = weight(row);
    return weights;
  }
  [[nodiscard]] RowVector training_weights() const {
    RowVector weights = weights_of({0, m});
    weights.resize(m);
    return weights;
  }
  [[nodiscard]] SourcePointer train() const { return select_rows(rows, indices({0, m})); }
  [[nodiscard]] SourcePointer test() const { return select_rows(rows, indices({m, rows->rows()})); }
};

/// What a quadratic program on the training rows' kernel matrix works with, laid out to fit the memory.
/// All methods are collective.
class KernelProblem {
 public:
  /// With `landmarks`, the kernel is replaced by its approximation on that many pooled rows. The constructor
  /// refuses if the memory will not do. `name` begins the problem's keys in the journal.
  KernelProblem(const Context& context, TrainAndTest samples, const Kernel& kernel, Index landmarks,
                std::uint64_t seed, std::string name);

  /// The least memory that a KernelProblem takes beside the source.
  static Index least_bytes(const Context& context, const TrainAndTest& samples, Geometry geometry,
                           Index landmarks);

  /// The kernel matrix of the pooled rows, times a vector.
  KernelMatrix::Product pooled_times(std::span<const double> vector, const std::string& name);
  /// The kernel matrix between further rows and the pooled ones, times a vector.
  RowVector times_at(const SourcePointer& points, RowVector vector, const std::string& name);
  /// The kernel matrix of the training rows, times a vector of ones.
  const KernelMatrix::Product& row_sums();
  /// Minimises a QuadraticProgram on the kernel matrix of the training rows.
  Solution minimise(double ridge, RowVector linear, FeasibleSet set, double start, SolverRules rules);

  /// The figures that `work` draws from solutions whose names start with "trial/". The journal keeps those
  /// figures under `name`, and drops the solutions.
  std::vector<double> run_trial(const std::string& name, const std::function<std::vector<double>()>& work);

 private:
  KernelMatrix::Product product(const Context& context, const SourcePointer& rows,
                                std::span<const double> vector, const std::string& name,
                                const WantedTiles& wanted = {});

  Context context_;
  TrainAndTest samples_;
  Kernel kernel_;
  Metric metric_;
  std::string name_;
  bool exact_;
  std::shared_ptr<const FeatureMap> map_;
  std::optional<FeatureBlocks> features_;
  std::unique_ptr<KernelMatrix> matrix_;
  std::optional<KernelMatrix::Product> row_sums_;
};

}  // namespace mmdkit::weighting
