// The normal model and mixtures of normals. During the fit, the sample's median is 0 and the bandwidth 1.
// Each component has three coordinates: the logarithm of its weight up to a constant, its mean, and its
// standard deviation up to the sign.

#include <cmath>
#include <numbers>

#include "analyses/fit/model.hpp"

namespace mmdkit::fit {
namespace {

constexpr Index per_component = 3;
/// The spread of a normal sample, in median absolute deviations.
constexpr double deviations_per_mad = 1.4826;
/// A standard deviation of 0 is a stationary point, so none starts there.
constexpr double least_start = 0.02;

struct Component {
  double weight = 0.0;
  double mean = 0.0;
  double deviation = 0.0;
};

std::vector<Component> components_of(std::span<const double> point) {
  std::vector<Component> components;
  double total = 0.0;
  for (std::size_t at = 0; at < point.size(); at += per_component) {
    components.push_back({std::exp(point[at]), point[at + 1], point[at + 2]});
    total += components.back().weight;
  }
  for (Component& component : components) component.weight /= total;
  return components;
}

/// A weighted sum of E k(A, B) for normal A and B, with its derivatives by A's mean and variance.
struct ExpectedKernel {
  double value = 0.0;
  double by_mean = 0.0;
  double by_variance = 0.0;

  /// Adds one term, for which `gap` and `variance` are the mean and the variance of A - B.
  void add(double weight, double gap, double variance) {
    const double inverse = 1.0 / (1.0 + variance);
    const double term = weight * std::sqrt(inverse) * std::exp(-0.5 * gap * gap * inverse);
    // Far outliers give 0 here, and their squared gaps may be infinite.
    if (term == 0.0) return;
    value += term;
    by_mean -= term * gap * inverse;
    by_variance += 0.5 * term * inverse * (gap * gap * inverse - 1.0);
  }
};

class MixtureLoss {
 public:
  MixtureLoss(const LineSample& sample, double origin) : weights_(sample.points.weights()) {
    for (const double position : sample.points.positions())
      positions_.push_back((position - origin) / sample.sigma);
  }

  double operator()(std::span<const double> point, std::span<double> gradient) const {
    const std::vector<Component> components = components_of(point);
    double loss = 0.0;
    double mean_slope = 0.0;
    for (Index k = 0; k < std::ssize(components); ++k) {
      const auto [weight, mean, deviation] = components[k];
      ExpectedKernel excess = less_sample(components[k]);
      const double with_sample = excess.value;
      add_model(components, components[k], excess);
      loss += weight * (excess.value + with_sample);
      gradient[per_component * k] = 2.0 * weight * excess.value;
      gradient[per_component * k + 1] = 2.0 * weight * excess.by_mean;
      gradient[per_component * k + 2] = 4.0 * weight * deviation * excess.by_variance;
      mean_slope += gradient[per_component * k];
    }
    for (Index k = 0; k < std::ssize(components); ++k)
      gradient[per_component * k] -= components[k].weight * mean_slope;
    return loss;
  }

  /// The position at which the sample most exceeds the model.
  [[nodiscard]] double worst_position(std::span<const double> point) const {
    const std::vector<Component> components = components_of(point);
    return std::ranges::min(positions_, {}, [&](double position) {
      ExpectedKernel excess = less_sample({.mean = position});
      add_model(components, {.mean = position}, excess);
      return excess.value;
    });
  }

 private:
  [[nodiscard]] ExpectedKernel less_sample(const Component& one) const {
    ExpectedKernel sum;
    for (std::size_t i = 0; i < positions_.size(); ++i)
      sum.add(-weights_[i], one.mean - positions_[i], one.deviation * one.deviation);
    return sum;
  }

  static void add_model(const std::vector<Component>& components, const Component& one, ExpectedKernel& sum) {
    for (const Component& other : components)
      sum.add(other.weight, one.mean - other.mean,
              one.deviation * one.deviation + other.deviation * other.deviation);
  }

  std::span<const double> weights_;
  std::vector<double> positions_;
};

/// The median and the spread of each of `count` equal runs of the sorted sample.
std::vector<double> start_from_runs(const LineSample& sample, double origin, Index count) {
  std::vector<double> point;
  for (Index k = 0; k < count; ++k) {
    const Range run = even_part(std::ssize(sample.sorted), count, k);
    const auto [median, deviation] = robust_scale(std::span(sample.sorted).subspan(run.begin, run.size()));
    point.insert(point.end(), {0.0, (median - origin) / sample.sigma,
                               std::max(least_start, deviations_per_mad * deviation / sample.sigma)});
  }
  return point;
}

/// Fits a mixture from two kinds of start. Equal runs of the sample suit components of like weights, and
/// adding one component at a time finds the light ones.
Minimum fit_components(const LineSample& sample, double origin, Index count) {
  const MixtureLoss loss(sample, origin);
  Minimum best = minimise(std::cref(loss), start_from_runs(sample, origin, 1));
  for (Index size = 2; size <= count; ++size) {
    std::vector<double> grown;
    for (const auto [weight, mean, deviation] : components_of(best.point))
      grown.insert(grown.end(),
                   {std::log(std::max(weight, 1e-3)), mean, std::max(least_start, std::abs(deviation))});
    grown.insert(grown.end(), {std::log(0.1), loss.worst_position(best.point), 0.5});
    best = std::ranges::min(minimise(std::cref(loss), start_from_runs(sample, origin, size)),
                            minimise(std::cref(loss), grown), {}, &Minimum::value);
  }
  return best;
}

class NormalMixture final : public Model {
 public:
  NormalMixture(Index components, bool with_weights) : count_(components), with_weights_(with_weights) {}

  [[nodiscard]] std::vector<std::string_view> names() const override {
    if (with_weights_) return {"weights", "means", "sds"};
    return {"mean", "sd"};
  }

  [[nodiscard]] Minimum fit(const LineSample& sample) const override {
    const double origin = sample.sorted[sample.sorted.size() / 2];
    Minimum found = fit_components(sample, origin, count_);
    std::vector<Component> components = components_of(found.point);
    std::ranges::sort(components, {}, &Component::mean);
    found.point.clear();
    for (const auto [weight, mean, deviation] : components) {
      if (with_weights_) found.point.push_back(weight);
      found.point.insert(found.point.end(),
                         {origin + sample.sigma * mean, sample.sigma * std::abs(deviation)});
    }
    return found;
  }

  [[nodiscard]] double density(std::span<const double> parameters, double x) const override {
    double sum = 0.0;
    for (Index k = 0; k < count_; ++k) {
      const auto [weight, mean, deviation] = component(parameters, k);
      if (deviation > 0.0) sum += weight * std::exp(-0.5 * std::pow((x - mean) / deviation, 2)) / deviation;
    }
    return sum / std::sqrt(2.0 * std::numbers::pi);
  }

  [[nodiscard]] double least_spread(std::span<const double> parameters) const override {
    double least = HUGE_VAL;
    for (Index k = 0; k < count_; ++k) least = std::min(least, component(parameters, k).deviation);
    return least;
  }

  void draw(std::span<const double> parameters, Stream& random, std::span<double> values) const override {
    for (double& value : values) {
      Index k = 0;
      for (double rest = count_ > 1 ? random.uniform() : 0.0;
           k + 1 < count_ && rest > component(parameters, k).weight; ++k)
        rest -= component(parameters, k).weight;
      value = component(parameters, k).mean + component(parameters, k).deviation * random.normal();
    }
  }

 private:
  [[nodiscard]] Component component(std::span<const double> parameters, Index k) const {
    if (!with_weights_) return {1.0, parameters[0], parameters[1]};
    return {parameters[per_component * k], parameters[per_component * k + 1],
            parameters[per_component * k + 2]};
  }

  Index count_;
  bool with_weights_;
};

}  // namespace

std::unique_ptr<Model> normal_mixture_model(Index components, bool with_weights) {
  return std::make_unique<NormalMixture>(components, with_weights);
}

}  // namespace mmdkit::fit
