#include "analyses/kmm/metric_projection.hpp"

#include <cmath>

#include "engine/landmarks/inverse_factor.hpp"

namespace mmdkit::weighting {
namespace {

constexpr int max_newton_steps = 50;
constexpr int max_line_steps = 30;

class DualNewton {
 public:
  DualNewton(const Context& context, FeatureBlocks& features, const FeasibleSet& set,
             std::span<const double> from, std::span<const double> gradient, double damping)
      : context_(context),
        features_(features),
        set_(set),
        from_(from),
        damping_(damping),
        dual_(features.width()),
        unprojected_(add_scaled(from, -1.0 / damping, gradient)),
        projection_(set.project(unprojected_)),
        counted_(from.size()) {}

  /// Chooses a start for Newton's method that saves steps and products where most rows are free.
  void choose_start() {
    const auto rows = static_cast<double>(set_.size());
    if (total(free_rows(from_)) > 0.5 * rows && total(free_rows(projection_.point)) < 0.2 * rows) {
      start_without_bounds();
    } else if (total(free_rows(projection_.point)) > 0.6 * rows) {
      count_all();
    }
  }

  MetricStep solve() {
    for (int step = 0; step < max_newton_steps; ++step) {
      const std::vector<double> residual = add_scaled(update_moments(), -1.0, dual_);
      const std::vector<double> direction = InverseFactor(hessian().view()).solve(residual);
      const double slope = damping_ * dot(residual, direction);
      if (!(slope > 1e-16 * dot(dual_, dual_))) return finish(true);
      const std::vector<char> before = active_set();
      const double length = advance(direction, slope);
      // On one piece of the dual, a full step reaches its maximum.
      if (length == 1.0 && active_set() == before) return finish(true);
    }
    return finish(false);
  }

 private:
  MetricStep finish(bool solved) { return {std::move(projection_.point), dot(dual_, dual_), solved}; }

  [[nodiscard]] bool sum_binds() const { return set_.least_sum == set_.most_sum || projection_.shift != 0.0; }

  /// The constraints that hold with equality, which identify a quadratic piece of the dual.
  [[nodiscard]] std::vector<char> active_set() const {
    std::vector<char> active_set(from_.size());
    for (Index i = 0; i < set_.size(); ++i) {
      const double value = projection_.point[i];
      active_set[i] = static_cast<char>(static_cast<int>(value <= set_.lower[i]) +
                                        2 * static_cast<int>(value >= set_.upper[i]));
    }
    active_set.push_back(static_cast<char>(sum_binds() ? 1 : 0));
    return active_set;
  }

  /// 1 for each row that is off its bounds.
  [[nodiscard]] RowVector free_rows(std::span<const double> point) const {
    RowVector free(point.size());
    for (Index i = 0; i < set_.size(); ++i) free[i] = set_.is_free(i, point[i]) ? 1.0 : 0.0;
    return free;
  }

  /// Starts from the solution without bounds. From a start that drives most rows to their bounds, Newton's
  /// steps would free them only a few at a time.
  void start_without_bounds() {
    count_all();
    RowVector move = add_scaled(unprojected_, -1.0, from_);
    if (sum_binds()) move = add_scaled(move, -total(move) / total(counted_), counted_);
    const std::vector<double> direction =
        InverseFactor(hessian().view()).solve(features_.weighted_sum(context_, move).features);
    unprojected_ = add_scaled(unprojected_, -1.0, features_.times(context_, direction));
    dual_ = add_scaled(dual_, damping_, direction);
    projection_ = set_.project(unprojected_);
  }

  /// Starts from the moments of all rows. Where most are free, subtracting the others is quicker than summing
  /// afresh.
  void count_all() {
    const FeatureBlocks::Moments& all = features_.plain_moments(context_);
    products_ = Matrix(all.products.view());
    sums_ = all.weighted;
    std::ranges::fill(counted_, 1.0);
  }

  /// Brings the moments of the free rows up to date, by the rows that changed or else afresh. Returns F'd.
  std::vector<double> update_moments() {
    RowVector free = free_rows(projection_.point);
    const RowVector change = add_scaled(free, -1.0, counted_);
    const bool afresh = dot(change, change) >= total(free);
    FeatureBlocks::Moments found =
        features_.moments(context_, afresh ? free : change, add_scaled(projection_.point, -1.0, from_));
    if (!afresh) {
      std::ranges::transform(found.products.values(), products_.values(), found.products.values().begin(),
                             std::plus());
      found.weighted = add_scaled(found.weighted, 1.0, sums_);
    }
    products_ = std::move(found.products);
    sums_ = std::move(found.weighted);
    counted_ = std::move(free);
    return std::move(found.valued);
  }

  /// The Hessian of the dual, times -damping. A binding sum centres the free rows.
  [[nodiscard]] Matrix hessian() const {
    const double centring = sum_binds() ? 1.0 / std::max(total(counted_), 1.0) : 0.0;
    Matrix matrix(products_.view());
    for (Index i = 0; i < matrix.rows(); ++i) {
      for (Index j = i; j < matrix.rows(); ++j) matrix(i, j) -= centring * sums_[i] * sums_[j];
      matrix(i, i) += damping_;
    }
    return matrix;
  }

  /// Moves the dual by up to damping * direction, to near its maximum on that line. Returns the fraction
  /// taken.
  double advance(const std::vector<double>& direction, double first_slope) {
    const RowVector feature_step = features_.times(context_, direction);
    const double linear = dot(direction, dual_);
    const double quadratic = damping_ * dot(direction, direction);
    std::array<double, 2> ends{0.0, 1.0};
    std::array<double, 2> slopes{first_slope, 0.0};
    double length = 1.0;
    for (int step = 0;; ++step) {
      projection_ = set_.project(add_scaled(unprojected_, -length, feature_step), projection_.shift);
      const double slope = damping_ * (dot(feature_step, add_scaled(projection_.point, -1.0, from_)) -
                                       linear - length * quadratic);
      if (std::abs(slope) <= 0.2 * first_slope || (step == 0 && slope > 0.0) || step == max_line_steps) break;
      ends[slope > 0.0 ? 0 : 1] = length;
      slopes[slope > 0.0 ? 0 : 1] = slope;
      length = std::lerp(ends[0], ends[1], std::clamp(slopes[0] / (slopes[0] - slopes[1]), 0.1, 0.9));
    }
    unprojected_ = add_scaled(unprojected_, -length, feature_step);
    dual_ = add_scaled(dual_, length * damping_, direction);
    return length;
  }

  const Context& context_;
  FeatureBlocks& features_;
  const FeasibleSet& set_;
  std::span<const double> from_;
  double damping_;
  std::vector<double> dual_;
  RowVector unprojected_;
  FeasibleSet::Projection projection_;
  /// 1 for the rows whose features are in the products and sums.
  RowVector counted_;
  Matrix products_;
  std::vector<double> sums_;
};

}  // namespace

MetricStep project_in_metric(const Context& context, FeatureBlocks& features, const FeasibleSet& set,
                             std::span<const double> from, std::span<const double> gradient, double damping,
                             bool has_ridge) {
  DualNewton newton(context, features, set, from, gradient, damping);
  // Without a ridge, the weights that are found would depend on the start and its rounding.
  if (has_ridge) newton.choose_start();
  return newton.solve();
}

}  // namespace mmdkit::weighting
