#include "analyses/kmm/kernel_problem.hpp"

#include <cmath>

#include "engine/landmarks/landmarks.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "kernel/kernel.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::weighting {
namespace {

constexpr Index pooled_vectors = 6;

/// The most moments that a series may have. It runs between two steps of the solver, in the memory that the
/// solver has for the moments of its landmarks.
Index series_moments(Index train_rows) {
  const Index landmarks = std::min(metric_landmarks(train_rows, 1), train_rows);
  return landmarks * landmarks;
}

/// Returns the product unless it overflows. The solver squares these sums, so their squares must be finite
/// too.
KernelMatrix::Product checked(KernelMatrix::Product product, const Kernel& kernel) {
  if (std::isfinite(dot(product.values, product.values))) return product;
  throw kernel_overflow_error(kernel_names[kernel.kind]);
}

/// The parts of a problem's memory.
struct ProblemBytes {
  ProblemBytes(const Context& context, const TrainAndTest& samples, Geometry geometry,
               Index wanted_landmarks) {
    const RowSource& pooled = *samples.rows;
    const bool exact = wanted_landmarks == 0;
    count = exact ? std::min(metric_landmarks(samples.m, pooled.columns()), samples.m)
                  : std::min(wanted_landmarks, pooled.rows());
    landmarks = landmark_bytes(context, pooled.shape(), geometry, count);
    solver = (samples.m + pooled_vectors * pooled.rows()) * Index{sizeof(double)} +
             solver_bytes(context, samples.m, count, exact);
    const Metric metric = uncentred_metric(geometry, pooled.columns());
    product = exact ? exact_kernel_bytes(context, pooled, metric) : landmarks.blocks;
  }

  /// The number of landmarks.
  Index count = 0;
  LandmarkBytes landmarks;
  Index solver = 0;
  /// Bytes that one product with the pooled rows needs.
  Index product = 0;
};

}  // namespace

Index KernelProblem::least_bytes(const Context& context, const TrainAndTest& samples, Geometry geometry,
                                 Index landmarks) {
  const ProblemBytes bytes(context, samples, geometry, landmarks);
  return std::max(bytes.landmarks.setup, bytes.solver + bytes.landmarks.blocks + bytes.product);
}

KernelProblem::KernelProblem(const Context& context, TrainAndTest samples, const Kernel& kernel,
                             Index landmarks, std::uint64_t seed, std::string name)
    : samples_(std::move(samples)),
      kernel_(kernel),
      metric_(make_metric(context, *samples_.rows, kernel.geometry())),
      name_(std::move(name)),
      exact_(landmarks == 0) {
  const RowSource& pooled = *samples_.rows;
  const SourcePointer train = samples_.train();
  const ProblemBytes bytes(context, samples_, kernel.geometry(), landmarks);
  context_ = context.holding(pooled.held_bytes() + bytes.solver);
  // The landmarks are set up before the solver takes its memory.
  map_ = landmark_features(context, exact_ ? *train : pooled, metric_, kernel, bytes.count, seed);
  features_.emplace(context_.holding(bytes.product), train, map_, /*keep=*/true);
  context_ = context_.holding(features_->held_bytes());
  matrix_ = exact_
                ? exact_kernel_matrix(train, metric_, kernel, /*repeated=*/true, series_moments(samples_.m))
                : feature_kernel_matrix(*features_);
}

KernelMatrix::Product KernelProblem::product(const Context& context, const SourcePointer& rows,
                                             std::span<const double> vector, const std::string& name,
                                             const WantedTiles& wanted) {
  if (!exact_) {
    FeatureBlocks features(context, rows, map_, /*keep=*/false);
    return checked(feature_kernel_matrix(features)->times(context, vector, ""), kernel_);
  }
  // The training rows give up any tiles that they kept, since these rows need that memory.
  matrix_ =
      exact_kernel_matrix(samples_.train(), metric_, kernel_, /*repeated=*/true, series_moments(samples_.m));
  if (wanted)
    return checked(
        partial_product(context, rows, metric_, kernel_, vector, name_ + "/" + name + "/tiles", wanted),
        kernel_);
  const auto matrix =
      exact_kernel_matrix(rows, metric_, kernel_, /*repeated=*/false, series_moments(samples_.m));
  return checked(matrix->times(context, vector, name_ + "/" + name), kernel_);
}

KernelMatrix::Product KernelProblem::pooled_times(std::span<const double> vector, const std::string& name) {
  return product(context_, samples_.rows, vector, name);
}

RowVector KernelProblem::times_at(const SourcePointer& points, RowVector vector, const std::string& name) {
  const Index pooled = std::ssize(vector);
  vector.resize(pooled + points->rows());
  const Context rest =
      context_.holding(points->held_bytes() + pooled_vectors * points->rows() * Index{sizeof(double)});
  const SourcePointer all = stack_rows({samples_.rows, points});
  // Few points need only the tiles that they lie in. For many, a whole product may find a quicker way.
  const auto holds_points = [&](Range rows, Range columns) {
    return std::max(rows.end, columns.end) > pooled;
  };
  RowVector sums =
      product(rest, all, vector, name, 4 * points->rows() < pooled ? WantedTiles(holds_points) : nullptr)
          .values;
  sums.erase(sums.begin(), sums.begin() + pooled);
  return sums;
}

std::vector<double> KernelProblem::run_trial(const std::string& name,
                                             const std::function<std::vector<double>()>& work) {
  const std::string key = name_ + "/" + name;
  if (const auto saved = context_.recall<std::vector<double>>(key)) return *saved;
  std::vector<double> figures = work();
  context_.journal.within(name_ + "/trial").forget_all();
  end_stage(context_, key, [&] { return to_bytes(figures); });
  return figures;
}

const KernelMatrix::Product& KernelProblem::row_sums() {
  if (!row_sums_)
    row_sums_ = checked(matrix_->times(context_, RowVector(samples_.m, 1.0), name_ + "/row sums"), kernel_);
  return *row_sums_;
}

Solution KernelProblem::minimise(double ridge, RowVector linear, FeasibleSet set, double start,
                                 SolverRules rules) {
  rules.name = name_ + "/" + rules.name;
  return weighting::minimise(
      context_, {*matrix_, *features_, row_sums(), ridge, std::move(linear), std::move(set)}, start, rules);
}

}  // namespace mmdkit::weighting
