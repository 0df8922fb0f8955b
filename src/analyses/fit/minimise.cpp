#include "analyses/fit/minimise.hpp"

#include <Eigen/Core>
#include <cmath>
#include <optional>

namespace mmdkit::fit {
namespace {

constexpr int max_iterations = 5000;
constexpr double gradient_tolerance = 1e-8;
/// A gradient g promises a decrease of about g^2 / 2, which below this is lost in the rounding of the values.
constexpr double rounding_gradient = 1e-6;
/// The loss is flat far from the data, so a long step could land there and never come back.
constexpr double longest_step = 0.5;

struct EvaluatedPoint {
  Eigen::VectorXd point;
  Eigen::VectorXd gradient;
  double value = 0.0;

  EvaluatedPoint(const Objective& objective, Eigen::VectorXd at)
      : point(std::move(at)), gradient(point.size()) {
    const auto size = static_cast<std::size_t>(point.size());
    value = objective({point.data(), size}, {gradient.data(), size});
  }

  [[nodiscard]] bool is_stationary(double tolerance) const {
    return std::isfinite(value) && (gradient.array().abs() < tolerance).all();
  }
};

/// Halves the step until it brings a fixed fraction of the decrease that the gradient predicts (Armijo).
std::optional<EvaluatedPoint> search_line(const Objective& objective, const EvaluatedPoint& from,
                                          Eigen::VectorXd step) {
  step *= std::min(1.0, longest_step / step.norm());
  for (; from.gradient.dot(step) < -1e-16; step *= 0.5) {
    EvaluatedPoint next(objective, from.point + step);
    if (next.value < from.value + 1e-4 * from.gradient.dot(step)) return next;
  }
  return {};
}

}  // namespace

Minimum minimise(const Objective& objective, std::vector<double> start) {
  const auto size = static_cast<Eigen::Index>(start.size());
  EvaluatedPoint here(objective, Eigen::Map<Eigen::VectorXd>(start.data(), size));
  Eigen::MatrixXd inverse_hessian = Eigen::MatrixXd::Identity(size, size);
  bool converged = false;
  for (int iteration = 0; iteration < max_iterations && !converged; ++iteration) {
    std::optional<EvaluatedPoint> found =
        search_line(objective, here, -inverse_hessian.lazyProduct(here.gradient));
    if (!found) {
      converged = here.is_stationary(rounding_gradient);
      if (converged) break;
      // The estimate of the curvature may be at fault, so start afresh, straight downhill.
      inverse_hessian.setIdentity();
      found = search_line(objective, here, -here.gradient);
      if (!found) break;
    }
    EvaluatedPoint& next = *found;
    converged = next.is_stationary(gradient_tolerance);
    const Eigen::VectorXd step = next.point - here.point;
    const Eigen::VectorXd change = next.gradient - here.gradient;
    if (const double curvature = step.dot(change); curvature > 1e-10 * step.norm() * change.norm()) {
      const Eigen::VectorXd image = inverse_hessian.lazyProduct(change);
      const Eigen::VectorXd other = (0.5 * (1.0 + change.dot(image) / curvature) * step - image) / curvature;
      inverse_hessian += step.lazyProduct(other.transpose()) + other.lazyProduct(step.transpose());
    } else {
      // The slope is not flattening out yet, so longer steps are in order.
      inverse_hessian *= 2.0;
    }
    here = std::move(next);
  }
  return {{here.point.begin(), here.point.end()}, here.value, converged};
}

Objective with_differences(std::function<double(std::span<const double>)> value) {
  return [value = std::move(value)](std::span<const double> point, std::span<double> gradient) {
    constexpr double step = 1e-5;
    std::vector<double> moved(point.begin(), point.end());
    for (std::size_t i = 0; i < point.size(); ++i) {
      moved[i] = point[i] + step;
      const double above = value(moved);
      moved[i] = point[i] - step;
      gradient[i] = (above - value(moved)) / (2.0 * step);
      moved[i] = point[i];
    }
    return value(point);
  };
}

}  // namespace mmdkit::fit
