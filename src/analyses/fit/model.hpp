#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "analyses/fit/fit.hpp"
#include "analyses/fit/minimise.hpp"
#include "base/random.hpp"
#include "kernel/sums/line_sums.hpp"

namespace mmdkit::fit {

/// The middle of some values and their spread, which outliers do not move.
struct RobustScale {
  double median = 0.0;
  /// The median absolute deviation.
  double deviation = 0.0;
};

RobustScale robust_scale(std::span<const double> sorted);

/// A sample as a model is fitted to it.
struct LineSample {
  std::vector<double> sorted;
  /// The bandwidth of the Gaussian kernel.
  double sigma = 1.0;
  /// A few weighted points that the kernel cannot tell from the sample.
  PointSet points;

  /// The mean over the sample of function((x - origin) / sigma), which must be as smooth as the kernel.
  template <typename Function>
  [[nodiscard]] double mean_of(double origin, const Function& function) const {
    double sum = 0.0;
    for (Index i = 0; i < points.size(); ++i)
      sum += points.weights()[i] * function((points.positions()[i] - origin) / sigma);
    return sum;
  }
};

/// A family of distributions on the line. Parameters are in the data's units and in the order of `names`,
/// component after component. All methods are safe on any thread.
class Model {
 public:
  virtual ~Model() = default;

  [[nodiscard]] virtual std::vector<std::string_view> names() const = 0;
  /// The parameters that minimise E k(Y, Y') - 2 mean E k(x, Y), which is MMD^2 less the sample's own term.
  [[nodiscard]] virtual Minimum fit(const LineSample& sample) const = 0;
  [[nodiscard]] virtual double density(std::span<const double> parameters, double x) const = 0;
  /// The smallest spread among the parameters, where the model has one of its own.
  [[nodiscard]] virtual double least_spread(std::span<const double> /*parameters*/) const { return HUGE_VAL; }
  virtual void draw(std::span<const double> parameters, Stream& random, std::span<double> values) const = 0;
};

std::unique_ptr<Model> make_model(const FitOptions& options);
/// The normal model is one component without a weight.
std::unique_ptr<Model> normal_mixture_model(Index components, bool with_weights);

/// The largest count for the Poisson model, whose probabilities are tabulated in time proportional to the
/// root of the rate.
inline constexpr double max_poisson_count = 1e8;

}  // namespace mmdkit::fit
