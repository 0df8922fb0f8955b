#include "analyses/twosample/bins/bin_table.hpp"

#include <cmath>
#include <functional>
#include <numeric>

#include "engine/pass.hpp"
#include "engine/tiles/pair_table.hpp"
#include "kernel/sums/labelled_sums.hpp"

namespace mmdkit::twosample {
namespace {

/// Collective. s'Ts for each labeling s.
std::vector<double> table_forms(const Context& context, const Matrix& table, const LabelBlock& labels,
                                const std::string& key) {
  const auto tiles = table_tiles(table.view(), indices({0, table.rows()}), 1, Precision::float64);
  const Index count = labels.numbers().size();
  const PassPlan plan{
      .key = key,
      .kernels = {{kernel_of({KernelKind::precomputed}), {{"forms", sum::LabelForms{count}}}}},
      .with_diagonal = true,
      .cargo = labels.cargo(),
      .cargo_bytes_per_tile = LabelBlock::bytes_per_tile(tiles->grid(), count)};
  std::vector<double> forms = run_pass(context, *tiles, plan).take("forms");
  for (double& half : forms) half *= 2.0;
  return forms;
}

/// Combines the sizes of the values, several at a time.
template <typename Combine>
double reduce_sizes(std::span<const double> values, Combine combine) {
  return std::transform_reduce(values.begin(), values.end(), 0.0, combine,
                               [](double value) { return std::abs(value); });
}

}  // namespace

BinTable::BinTable(const Design& design, const Bins& bins, Matrix sums, std::span<const double> selves,
                   double statistic)
    : fractions_(bins.count()), in_stratum_(bins.count()), centred_(std::move(sums)), statistic_(statistic) {
  const double size = reduce_sizes(centred_.values(), std::plus()) + reduce_sizes(selves, std::plus());
  tolerance_ = relative_rounding *
               (4.0 * size / std::pow(static_cast<double>(design.units()), 2) + std::abs(statistic));
  centre(bins, selves);

  // A narrow kernel's entries would underflow when squared.
  const double largest =
      std::max(std::numeric_limits<double>::min(), reduce_sizes(centred_.values(), std::ranges::max));
  const double inverse = 1.0 / largest;
  for (double& entry : centred_.values()) entry *= inverse;
  const UnbiasedWeights weights(static_cast<double>(design.m_units()), static_cast<double>(design.n_units()));
  factor_ = design.has_strata() || !selves.empty()
                ? std::pow(design.label_scatter(), -2)
                : weights.within_x + weights.within_y - 2.0 * weights.across;
  tolerance_ += relative_rounding * factor_ * size / static_cast<double>(bins.count());
  factor_ *= largest;
  if (design.has_subjects() && selves.empty()) studentise(bins);
}

void BinTable::centre(const Bins& bins, std::span<const double> selves) {
  const Index count = bins.count();
  std::vector<Index> levels = bins.strata;
  std::ranges::sort(levels);
  levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
  std::vector<Index> strata(count);
  std::vector<double> sizes(levels.size());
  std::vector<double> marked(levels.size());
  for (Index a = 0; a < count; ++a) {
    strata[a] = std::ranges::lower_bound(levels, bins.strata[a]) - levels.begin();
    sizes[strata[a]] += bins.units[a];
    if ((a < bins.design.m()) == bins.design.marks_x()) marked[strata[a]] += bins.units[a];
  }
  // The table is symmetric, so the sum of a stratum's rows has each bin's sum with that stratum.
  Matrix with_strata = zero_matrix(std::ssize(levels), count);
  Matrix of_strata = zero_matrix(std::ssize(levels), std::ssize(levels));
  for (Index b = 0; b < count; ++b) add_multiple(1.0, centred_.row(b), with_strata.row(strata[b]));
  for (Index a = 0; a < count; ++a) {
    for (Index t = 0; t < with_strata.rows(); ++t) of_strata(strata[a], t) += with_strata(t, a);
  }

  // U_ab is the table's entry less n_b terms(stratum of b, a) and n_a terms(stratum of a, b).
  Matrix& terms = with_strata;
  for (Index a = 0; a < count; ++a) {
    const Index s = strata[a];
    fractions_[a] = marked[s] / sizes[s];
    in_stratum_[a] = with_strata(s, a);
    for (Index t = 0; t < terms.rows(); ++t) {
      terms(t, a) = t == s
                        ? centring_term(bins.units[a], with_strata(s, a), sizes[s], of_strata(s, s))
                        : (with_strata(t, a) - 0.5 * bins.units[a] * of_strata(s, t) / sizes[s]) / sizes[t];
    }
  }
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < count; ++b)
      centred_(a, b) -= bins.units[b] * terms(strata[b], a) + bins.units[a] * terms(strata[a], b);
    const double own = 2.0 * terms(strata[a], a);
    centred_(a, a) += own + (selves.empty() ? 0.0 : (1.0 - 2.0 * fractions_[a]) * (selves[a] - own));
  }
}

// With the fraction f, c^2 = f^2 + (1 - 2 f) s. And s^2 = s, so terms that are linear in s go on the
// diagonal.
void BinTable::studentise(const Bins& bins) {
  const Index count = bins.count();
  // In balanced strata the sum of squares is the same for all labelings.
  const bool is_constant = std::ranges::all_of(fractions_, [](double f) { return f == 0.5; });
  if (!is_constant) squares_ = zero_matrix(count, count);
  for (Index a = 0; a < count; ++a) {
    const double f = fractions_[a];
    if (bins.partners[a] >= 0) of_partners_ += f * (1.0 - f) * centred_(a, bins.partners[a]);
    if (is_constant) continue;
    double weighted = 0.0;
    for (Index b = 0; b < count; ++b) {
      if (b == a || b == bins.partners[a]) continue;
      const double square = centred_(a, b) * centred_(a, b);
      const double g = fractions_[b];
      squares_(a, b) = (1.0 - 2.0 * f) * (1.0 - 2.0 * g) * square;
      weighted += g * g * square;
    }
    squares_(a, a) = 2.0 * (1.0 - 2.0 * f) * weighted;
    constant_ += f * f * weighted;
  }
  if (constant_ == 0.0) squares_ = {};
}

NullDraws BinTable::score(const Context& context, const LabelBlock& labels, const std::string& key) {
  NullDraws draws{table_forms(context, centred_, labels, key), tolerance_};
  const bool is_first = labels.numbers().begin == 0;
  if (is_first) observed_form_ = draws.statistics.front() + of_partners_;
  std::vector<double> squares;
  if (squares_.rows() > 0) {
    squares = table_forms(context, squares_, labels, key + " squared");
    // Below this floor the sum is lost in the cancelling of its terms.
    for (double& sum : squares) sum = std::max(sum + constant_, 1e-9 * constant_);
    if (is_first) observed_squares_ = squares.front();
    draws.tolerance += 1e-10 * factor_ * std::abs(observed_form_);
  }
  for (std::size_t b = 0; b < draws.statistics.size(); ++b) {
    const double scale = observed_squares_ > 0.0 ? std::sqrt(observed_squares_ / squares[b]) : 1.0;
    draws.statistics[b] =
        statistic_ + factor_ * ((draws.statistics[b] + of_partners_) * scale - observed_form_);
  }
  return draws;
}

}  // namespace mmdkit::twosample
