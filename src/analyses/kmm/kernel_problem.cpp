#include "analyses/kmm/kernel_problem.hpp"

#include <cmath>

#include "engine/landmarks/landmarks.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit {
namespace {

/// The solver squares these sums, so their squares must be finite too.
KernelMatrix::Product checked(KernelMatrix::Product product, const Kernel& kernel) {
  if (std::isfinite(dot(product.values, product.values))) return product;
  throw kernel_overflow_error(kernel_names[kernel.kind]);
}

}  // namespace

KernelProblem::KernelProblem(const Context& context, TrainAndTest samples, const Kernel& kernel,
                             Index landmarks, std::uint64_t seed, std::string name)
    : samples_(std::move(samples)),
      kernel_(kernel),
      metric_(make_metric(context, *samples_.rows, kernel.geometry())),
      name_(std::move(name)),
      exact_(landmarks == 0) {
  constexpr Index pooled_vectors = 6;
  const RowSource& pooled = *samples_.rows;
  const SourcePointer train = samples_.train();
  const Index count = exact_ ? metric_landmarks(samples_.m) : std::min(landmarks, pooled.rows());
  context_ = context.holding(train->held_bytes() + pooled_vectors * pooled.rows() * Index{sizeof(double)} +
                             solver_bytes(context, samples_.m, count, exact_));
  const Context beside_tiles = context_.holding(exact_ ? exact_kernel_bytes(context, pooled, metric_) : 0);
  // The landmarks are set up before the solver takes its memory.
  map_ = landmark_features(context, exact_ ? *train : pooled, metric_, kernel, count, seed);
  features_.emplace(beside_tiles, train, map_, /*keep=*/true);
  context_ = context_.holding(features_->held_bytes());
  matrix_ = exact_ ? exact_kernel_matrix(train, metric_, kernel, /*repeated=*/true)
                   : feature_kernel_matrix(*features_);
}

KernelMatrix::Product KernelProblem::pooled_times(std::span<const double> vector, const std::string& name) {
  if (!exact_) {
    FeatureBlocks pooled(context_, samples_.rows, map_, /*keep=*/false);
    return checked(feature_kernel_matrix(pooled)->times(context_, vector, ""), kernel_);
  }
  // The training rows give up any tiles that they kept, since the pooled rows need that memory.
  matrix_ = exact_kernel_matrix(samples_.train(), metric_, kernel_, /*repeated=*/true);
  const auto pooled = exact_kernel_matrix(samples_.rows, metric_, kernel_, /*repeated=*/false);
  return checked(pooled->times(context_, vector, name_ + "/" + name), kernel_);
}

const KernelMatrix::Product& KernelProblem::row_sums() {
  if (!row_sums_)
    row_sums_ = checked(matrix_->times(context_, RowVector(samples_.m, 1.0), name_ + "/row sums"), kernel_);
  return *row_sums_;
}

Solution KernelProblem::minimise(double ridge, RowVector linear, FeasibleSet set, double start,
                                 SolverRules rules) {
  rules.name = name_ + "/" + rules.name;
  return mmdkit::minimise(
      context_, {*matrix_, *features_, row_sums(), ridge, std::move(linear), std::move(set)}, start, rules);
}

}  // namespace mmdkit
