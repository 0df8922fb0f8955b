// The Laplace, exponential and Poisson models. Their losses take lengths in bandwidths.

#include "analyses/fit/model.hpp"

#include <numbers>

#include "inference/distributions.hpp"

namespace mmdkit::fit {
namespace {

/// From here on the normal tail is taken from its continued fraction.
constexpr double far_tail = 20.0;

/// The normal density over its tail, less u.
double hazard_excess(double u) {
  double rest = 0.0;
  for (int term = 10; term > 0; --term) rest = term / (u + rest);
  return rest;
}

/// E k(x, Y) for an exponential Y.
double exponential_embedding(double rate, double x) {
  const double u = rate - x;
  if (u >= far_tail) return rate * std::exp(-0.5 * x * x) / (u + hazard_excess(u));
  return rate * std::sqrt(2.0 * std::numbers::pi) * std::exp(rate * (0.5 * rate - x)) * normal_tail(u);
}

/// E k(Y, Y') for Laplace variables of the scale 1 / rate. |Y - Y'| is an even mix of one exponential and the
/// sum of two.
double laplace_self_term(double rate) {
  const double one = exponential_embedding(rate, 0.0);
  return 0.5 * (one + rate * (rate < far_tail ? rate * (1.0 - one) : hazard_excess(rate) * one));
}

/// The median, or where that is 0 the mean.
double typical_size(std::span<const double> sorted) {
  const double median = robust_scale(sorted).median;
  return median > 0.0
             ? median
             : std::accumulate(sorted.begin(), sorted.end(), 0.0) / static_cast<double>(sorted.size());
}

class Laplace final : public Model {
 public:
  [[nodiscard]] std::vector<std::string_view> names() const override { return {"location", "scale"}; }

  [[nodiscard]] Minimum fit(const LineSample& sample) const override {
    const RobustScale start = robust_scale(sample.sorted);
    const auto loss = [&](std::span<const double> point) {
      const double rate = std::exp(-point[1]);
      return laplace_self_term(rate) - sample.mean_of(start.median, [&](double x) {
        return exponential_embedding(rate, x - point[0]) + exponential_embedding(rate, point[0] - x);
      });
    };
    Minimum found =
        minimise(with_differences(loss),
                 {0.0, std::log(std::max(0.05, start.deviation / std::numbers::ln2 / sample.sigma))});
    found.point = {start.median + sample.sigma * found.point[0], sample.sigma * std::exp(found.point[1])};
    return found;
  }

  [[nodiscard]] double density(std::span<const double> parameters, double x) const override {
    return 0.5 * std::exp(-std::abs(x - parameters[0]) / parameters[1]) / parameters[1];
  }

  [[nodiscard]] double least_spread(std::span<const double> parameters) const override {
    return parameters[1];
  }

  void draw(std::span<const double> parameters, Stream& random, std::span<double> values) const override {
    for (double& value : values) {
      const double u = random.uniform();
      value = parameters[0] + parameters[1] * (u < 0.5 ? std::log(2.0 * u) : -std::log(2.0 * (1.0 - u)));
    }
  }
};

class Exponential final : public Model {
 public:
  [[nodiscard]] std::vector<std::string_view> names() const override { return {"rate"}; }

  [[nodiscard]] Minimum fit(const LineSample& sample) const override {
    const auto loss = [&](std::span<const double> point) {
      const double rate = std::exp(point[0]);
      // |Y - Y'| is exponential with the same rate.
      return exponential_embedding(rate, 0.0) -
             2.0 * sample.mean_of(0.0, [&](double x) { return exponential_embedding(rate, x); });
    };
    Minimum found = minimise(with_differences(loss),
                             {std::log(std::numbers::ln2 * sample.sigma / typical_size(sample.sorted))});
    found.point = {std::exp(found.point[0]) / sample.sigma};
    return found;
  }

  [[nodiscard]] double density(std::span<const double> parameters, double x) const override {
    return x < 0.0 ? 0.0 : parameters[0] * std::exp(-parameters[0] * x);
  }

  void draw(std::span<const double> parameters, Stream& random, std::span<double> values) const override {
    for (double& value : values) value = -std::log(random.uniform()) / parameters[0];
  }
};

/// The Poisson probabilities of all counts that have a chance, up to a factor.
struct CountTable {
  Index first = 0;
  std::vector<double> masses;

  explicit CountTable(double rate) {
    const auto mode = static_cast<Index>(rate);
    const auto reach = static_cast<Index>(9.0 * std::sqrt(rate)) + 20;
    first = std::max<Index>(0, mode - reach);
    masses.assign(mode + reach - first, 1.0);
    for (Index k = mode + 1; k < mode + reach; ++k)
      masses[k - first] = masses[k - 1 - first] * (rate / static_cast<double>(k));
    for (Index k = mode; k > first; --k)
      masses[k - 1 - first] = masses[k - first] * (static_cast<double>(k) / rate);
  }
};

/// The Poisson distribution as weighted points. Where both the probabilities and the kernel are smooth, a
/// coarser lattice gives the same sums to rounding.
PointSet poisson_points(double rate, double sigma) {
  const CountTable table(rate);
  const Index stride = std::max<Index>(1, static_cast<Index>(std::min(sigma, std::sqrt(rate)) / 3.0));
  double total = 0.0;
  for (Index i = 0; i < std::ssize(table.masses); i += stride) total += table.masses[i];
  PointSet points(divide_up(std::ssize(table.masses), stride));
  for (Index i = 0; i < std::ssize(table.masses); i += stride)
    points.add(static_cast<double>(table.first + i), table.masses[i] / total);
  return points;
}

class Poisson final : public Model {
 public:
  [[nodiscard]] std::vector<std::string_view> names() const override { return {"rate"}; }

  /// The coordinate is the root of the rate, in which the spread is always about 1/2, or the bandwidth if
  /// that is wider.
  [[nodiscard]] Minimum fit(const LineSample& sample) const override {
    const double start = std::max(robust_scale(sample.sorted).median, 0.25);
    const double unit = std::max(1.0, 0.5 * sample.sigma / std::sqrt(start + sample.sigma));
    const auto rate_at = [&](double coordinate) {
      return std::min(std::pow(std::sqrt(start) + unit * coordinate, 2), 2.0 * max_poisson_count);
    };
    std::vector<double> embedding(sample.points.size());
    const auto loss = [&](std::span<const double> point) {
      const PointSet model = poisson_points(rate_at(point[0]), sample.sigma);
      gauss_sums(model, sample.sigma, sample.points.positions(), embedding);
      return gauss_form(model, sample.sigma) - 2.0 * std::inner_product(embedding.begin(), embedding.end(),
                                                                        sample.points.weights().begin(), 0.0);
    };
    Minimum found = minimise(with_differences(loss), {0.0});
    found.point = {rate_at(found.point[0])};
    return found;
  }

  [[nodiscard]] double density(std::span<const double> parameters, double x) const override {
    const CountTable table(parameters[0]);
    const double place = x - static_cast<double>(table.first);
    if (place < 0.0 || place >= static_cast<double>(table.masses.size())) return 0.0;
    return table.masses[static_cast<Index>(place)] /
           std::accumulate(table.masses.begin(), table.masses.end(), 0.0);
  }

  void draw(std::span<const double> parameters, Stream& random, std::span<double> values) const override {
    CountTable table(parameters[0]);
    std::vector<double>& below = table.masses;
    std::partial_sum(below.begin(), below.end(), below.begin());
    for (double& value : values)
      value = static_cast<double>(
          table.first + (std::ranges::lower_bound(below, random.uniform() * below.back()) - below.begin()));
  }
};

}  // namespace

RobustScale robust_scale(std::span<const double> sorted) {
  const double median = std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
  std::vector<double> gaps(sorted.size());
  std::ranges::transform(sorted, gaps.begin(), [&](double value) { return std::abs(value - median); });
  const auto middle = gaps.begin() + std::ssize(gaps) / 2;
  std::nth_element(gaps.begin(), middle, gaps.end());
  return {median, *middle};
}

std::unique_ptr<Model> make_model(const FitOptions& options) {
  if (options.model == ModelKind::laplace) return std::make_unique<Laplace>();
  if (options.model == ModelKind::exponential) return std::make_unique<Exponential>();
  if (options.model == ModelKind::poisson) return std::make_unique<Poisson>();
  const bool mixture = options.model == ModelKind::mixture;
  return normal_mixture_model(mixture ? options.components : 1, mixture);
}

}  // namespace mmdkit::fit
