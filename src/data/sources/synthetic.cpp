#include "data/sources/synthetic.hpp"

#include <array>
#include <cmath>
#include <memory>
#include <numbers>

#include "base/error.hpp"
#include "base/random.hpp"

namespace mmdkit {
namespace {

/// A row by its group and its place there, so that the size of X does not change the rows of Y.
struct Place {
  bool in_y = false;
  Index row = 0;
};

Place place_of(const SyntheticOptions& options, Index row) {
  return row < options.samples ? Place{false, row} : Place{true, row - options.samples};
}

Stream stream_of(const SyntheticOptions& options, std::string_view purpose, Place place) {
  return {options.seed, purpose, place.in_y ? 1U : 0U, static_cast<std::uint64_t>(place.row)};
}

double unit_laplace(Stream& random) {
  const double size = -std::log(random.uniform()) / std::numbers::sqrt2;
  return random.bits() % 2 == 0 ? size : -size;
}

/// Correlates the first two features, which keeps their variances, and moves them to a point of the grid.
void move_to_blob(Stream& random, double stretch, std::span<double> row) {
  constexpr double spacing = 10.0;
  const double correlation = stretch / (stretch + 2.0);
  row[1] = correlation * row[0] + std::sqrt(1.0 - correlation * correlation) * row[1];
  for (double& value : row.first(2)) value += spacing * static_cast<double>(random.below(3));
}

void draw_toy_row(const SyntheticOptions& options, Place place, std::span<double> row) {
  Stream random = stream_of(options, "toy rows", place);
  const bool is_changed = options.kind == SyntheticKind::regression ? !place.in_y : place.in_y;
  const double effect = is_changed ? options.effect : 0.0;
  const bool is_laplace = options.kind == SyntheticKind::laplace && random.uniform() < effect;
  double mean = 0.0;
  double deviation = 1.0;
  if (options.kind == SyntheticKind::mean_shift) mean = effect / std::sqrt(static_cast<double>(row.size()));
  if (options.kind == SyntheticKind::variance) deviation = 1.0 + effect;
  if (options.kind == SyntheticKind::regression) {
    mean = 0.5 * effect;
    deviation = 0.3 + 0.2 * effect;
  }
  for (double& value : row) value = mean + deviation * (is_laplace ? unit_laplace(random) : random.normal());
  if (options.kind == SyntheticKind::blobs) move_to_blob(random, effect, row);
}

double regression_target(const SyntheticOptions& options, Place place) {
  double x = 0.0;
  draw_toy_row(options, place, {&x, 1});
  return x * x * x - x + 0.3 * stream_of(options, "target noise", place).normal();
}

/// A gene is its baseline, plus its spread times the sum of: a subject's level of the gene's pathway, the
/// subject's own deviation, the site's shift, the class's shift, and a replicate's noise.
class ExpressionModel {
 public:
  ExpressionModel(const SyntheticOptions& options, Index genes)
      : options_(options), genes_(genes), site_shifts_(options.sites, genes) {
    for (Index j = 0; j < genes; ++j) {
      Stream random(options.seed, "genes", j);
      genes_[j] = {.baseline = 5.0 + 2.5 * std::abs(random.normal()),
                   .spread = 0.4 * std::exp(0.3 * random.normal()),
                   .pathway = random.below(pathways),
                   .class_shift = j % 10 != 0   ? 0.0
                                  : j % 20 == 0 ? options.effect
                                                : -options.effect};
      for (Index site = 0; site < options.sites; ++site) {
        site_shifts_(site, j) = options.site_effect * random.normal();
      }
    }
  }

  [[nodiscard]] Place subject_of(Place place) const { return {place.in_y, place.row / options_.replicates}; }
  [[nodiscard]] Index site_of(Place place) const {
    return stream_of(options_, "sites", subject_of(place)).below(options_.sites);
  }

  void draw(Place place, std::span<double> row) const {
    Stream subject = stream_of(options_, "subjects", subject_of(place));
    Stream replicate = stream_of(options_, "replicates", place);
    std::array<double, pathways> levels{};
    for (double& level : levels) level = subject.normal();
    const std::span<const double> site_shifts = site_shifts_.row(site_of(place));
    for (std::size_t j = 0; j < row.size(); ++j) {
      const Gene& gene = genes_[j];
      double deviation = 0.6 * levels[gene.pathway] + 0.8 * subject.normal() + site_shifts[j];
      if (place.in_y) deviation += gene.class_shift;
      if (options_.replicates > 1) deviation += 0.2 * replicate.normal();
      row[j] = gene.baseline + gene.spread * deviation;
    }
  }

 private:
  static constexpr Index pathways = 20;

  struct Gene {
    double baseline = 0.0;
    double spread = 0.0;
    Index pathway = 0;
    double class_shift = 0.0;
  };

  SyntheticOptions options_;
  std::vector<Gene> genes_;
  Matrix site_shifts_;
};

SyntheticColumn class_column(const SyntheticOptions& options, const char* x_name, const char* y_name) {
  return {"class", [=](Index row) { return place_of(options, row).in_y ? y_name : x_name; }};
}

void describe_cohort(const SyntheticOptions& options, Synthetic& data) {
  const auto model = std::make_shared<const ExpressionModel>(options, data.features);
  data.draw_row = [=](Index row, std::span<double> out) { model->draw(place_of(options, row), out); };
  data.sample_name = [](Index row) { return fmt::format("sample{}", row + 1); };
  data.feature_name = [](Index column) { return fmt::format("gene{}", column + 1); };
  const auto site = [=](Index row) {
    return fmt::format("site{}", model->site_of(place_of(options, row)) + 1);
  };
  const auto subject = [=](Index row) {
    const Place place = model->subject_of(place_of(options, row));
    const Index before = place.in_y ? divide_up(options.samples, options.replicates) : 0;
    return fmt::format("subject{}", before + place.row + 1);
  };
  data.metadata = {class_column(options, "control", "case"), {"site", site}, {"subject", subject}};
}

void describe_toy(const SyntheticOptions& options, Synthetic& data) {
  data.draw_row = [=](Index row, std::span<double> out) {
    draw_toy_row(options, place_of(options, row), out);
  };
  if (options.kind != SyntheticKind::regression) {
    data.metadata = {class_column(options, "x", "y")};
    return;
  }
  const auto target = [=](Index row) {
    return fmt::format("{}", regression_target(options, place_of(options, row)));
  };
  data.metadata = {class_column(options, "train", "test"), {"target", target}};
}

void require_between(std::string_view option, double value, double lowest, double highest) {
  if (value >= lowest && value <= highest) return;
  throw usage_error("--{} is {}; give a number from {} to {}", option, value, lowest, highest);
}

}  // namespace

Synthetic synthesize(const SyntheticOptions& options) {
  constexpr std::array<Index, 6> default_features{500, 10, 10, 1, 2, 1};
  Synthetic data{.x_rows = options.samples,
                 .y_rows = options.samples_y.value_or(options.samples),
                 .features = options.features.value_or(default_features[static_cast<int>(options.kind)])};
  require_between("samples", data.x_rows, 1, 1e9);
  require_between("samples-y", data.y_rows, 1, 1e9);
  require_between("features", data.features, options.kind == SyntheticKind::blobs ? 2 : 1, 1e6);
  require_between("effect", options.effect, 0, options.kind == SyntheticKind::laplace ? 1 : 1e6);
  require_between("sites", options.sites, 1, 100);
  require_between("site-effect", options.site_effect, 0, 1e6);
  require_between("replicates", options.replicates, 1, 1e9);
  if (options.kind == SyntheticKind::cohort) {
    describe_cohort(options, data);
  } else {
    describe_toy(options, data);
  }
  return data;
}

}  // namespace mmdkit
