#include "analyses/explain/line_draws.hpp"

#include <array>
#include <utility>

#include "analyses/twosample/bins/bin_draws.hpp"
#include "engine/line/pooled_line.hpp"
#include "inference/driver.hpp"
#include "inference/effect_size.hpp"

namespace mmdkit::explain {
namespace {

constexpr Index word_bits = rows_per_pick_word;
constexpr Index batch_words = 8;
/// The first place of a batch picks all rows, and the labelings follow.
constexpr Index batch_places = batch_words * word_bits;
constexpr Index batch_labelings = batch_places - 1;
/// Few tests that may stop early take more draws.
constexpr Index shared_sequential_draws = 1024;

Index shared_draws(const DrawPlan& plan) {
  return plan.enough_reached > 0 ? std::min(plan.count, shared_sequential_draws) : plan.count;
}

/// Square matrices of bits, one for each word of a batch and side by side, so that their loops vectorise.
using BitSquares = std::array<std::array<std::uint32_t, batch_words>, word_bits>;

/// Swaps ever smaller blocks across the diagonal.
void transpose(BitSquares& squares) {
  std::uint32_t mask = 0xffff;
  for (Index half = word_bits / 2; half > 0; half /= 2, mask ^= mask << half) {
    for (Index k = 0; k < word_bits; k = (k + half + 1) & ~half) {
      auto top = squares[k];
      auto bottom = squares[k + half];
      for (Index w = 0; w < batch_words; ++w) {
        const std::uint32_t swapped = ((top[w] >> half) ^ bottom[w]) & mask;
        top[w] ^= swapped << half;
        bottom[w] ^= swapped;
      }
      squares[k] = top;
      squares[k + half] = bottom;
    }
  }
}

/// Turns each row's bits into each labeling's words, with the rows in the given order.
void pick_in_order(std::span<const std::uint32_t> by_row, std::span<const Index> order,
                   View<std::uint32_t> picked) {
  for (Index word = 0; word < picked.rows; ++word) {
    BitSquares squares{};
    for (Index i = 0; i < word_bits && word * word_bits + i < std::ssize(order); ++i)
      std::copy_n(&by_row[order[word * word_bits + i] * batch_words], batch_words, squares[i].begin());
    transpose(squares);
    for (Index place = 0; place < picked.columns; ++place)
      picked(word, place) = squares[place % word_bits][place / word_bits];
  }
}

/// Equal values keep their order. Sorting bare numbers, and then finding each one's place, is three times as
/// quick as sorting pairs.
std::vector<Index> ascending_order(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  sort_numbers(sorted);
  std::vector<Index> firsts(values.size());
  for (Index span = std::ssize(values); span > 1; span -= span / 2) {
    for (std::size_t row = 0; row < values.size(); ++row)
      firsts[row] += span / 2 * static_cast<Index>(sorted[firsts[row] + span / 2 - 1] < values[row]);
  }
  std::vector<Index> order(values.size());
  std::vector<Index> ties(values.size());
  for (Index row = 0; row < std::ssize(values); ++row) order[firsts[row] + ties[firsts[row]]++] = row;
  return order;
}

/// Puts the true self terms into sums that were made as if every unit's kernel value with itself were 1.
void set_selves(double self_x, double self_y, GroupSums& sums) {
  sums.within_x += std::exchange(sums.self_x, self_x) - self_x;
  sums.within_y += std::exchange(sums.self_y, self_y) - self_y;
}

/// One feature in ascending order, and the means of the kernel between parts of it.
class SortedFeature {
 public:
  SortedFeature(const Design& design, std::span<const double> values, double sigma)
      : design_(design),
        values_(values),
        order_(ascending_order(values)),
        sigma_(sigma),
        // A few subjects do not average the interpolation's error away as many rows do.
        width_(interval_width(design.has_subjects() ? 0.5 * sigma : sigma)),
        with_self_(design.units(), 1.0) {
    if (!design.has_subjects()) return;
    units_ = summarise_parts(design.units(), [](Index unit) { return unit; });
    std::ranges::transform(units_, with_self_.begin(),
                           [&](const PointSet& unit) { return gauss_form(unit, sigma); });
  }

  [[nodiscard]] std::span<const Index> order() const { return order_; }
  /// Each unit's kernel value with itself.
  [[nodiscard]] std::span<const double> with_self() const { return with_self_; }

  template <typename Function>
  [[nodiscard]] std::vector<double> in_order(const Function& of_row) const {
    std::vector<double> figures(order_.size());
    std::ranges::transform(order_, figures.begin(), of_row);
    return figures;
  }

  [[nodiscard]] PooledLine line() const {
    const auto weight_of = [&](Index row) { return design_.weight_of(row); };
    return {in_order([&](Index row) { return values_[row]; }), sigma_, width_,
            design_.has_subjects() ? in_order(weight_of) : std::vector<double>()};
  }

  void set_size_from_subgroups(Estimate& estimate) const {
    const Subgroups subgroups(design_);
    const std::vector<PointSet> parts =
        summarise_parts(subgroups.count(), [&](Index unit) { return subgroups.subgroup_of(unit); });
    const auto of_subgroups = [&](Index a, Index b) { return line_product(parts[a], parts[b], sigma_); };
    const auto of_units = [&](Index a, Index b) { return line_product(units_[a], units_[b], sigma_); };
    subgroups.set_effect_size(subgroups.terms_of(of_subgroups, of_units, with_self_), with_self_, estimate);
  }

  /// The kernel summed over the pairs of distinct units of each two bins.
  [[nodiscard]] Matrix bin_sums(const twosample::Bins& bins) const {
    const std::vector<PointSet> parts =
        summarise_parts(bins.count(), [&](Index unit) { return bins.of_unit[unit]; });
    Matrix sums(bins.count(), bins.count());
    for (Index a = 0; a < bins.count(); ++a) {
      for (Index b = 0; b <= a; ++b) sums(a, b) = sums(b, a) = line_product(parts[a], parts[b], sigma_);
    }
    for (Index unit = 0; unit < design_.units(); ++unit)
      sums(bins.of_unit[unit], bins.of_unit[unit]) -= with_self_[unit];
    return sums;
  }

 private:
  /// Summarises each of `count` parts. A part is a set of units, each of which weighs 1.
  [[nodiscard]] std::vector<PointSet> summarise_parts(Index count,
                                                      const std::function<Index(Index)>& part_of) const {
    std::vector<std::vector<double>> sorted(count);
    std::vector<std::vector<double>> weights(count);
    for (const Index row : order_) {
      const Index part = part_of(design_.unit_of(row));
      sorted[part].push_back(values_[row]);
      weights[part].push_back(design_.weight_of(row));
    }
    std::vector<PointSet> parts(count);
    for (Index part = 0; part < count; ++part)
      parts[part] = summarise_weighted(sorted[part], weights[part], width_);
    return parts;
  }

  const Design& design_;
  std::span<const double> values_;
  std::vector<Index> order_;
  double sigma_;
  double width_;
  std::vector<double> with_self_;
  /// Each unit's summary, which is made only if there are subjects.
  std::vector<PointSet> units_;
};

}  // namespace

LineTests::LineTests(const twosample::MeasureRequest& request)
    : design_(request.design),
      labelings_(request.bins != nullptr ? Labelings(design_, 0, 0) : request.labelings),
      scatter_(design_.label_scatter()) {
  // The observed labeling is needed even without a test.
  for (Index first = 0; first == 0 || first < shared_draws(labelings_);) {
    const Index count = std::clamp<Index>(batch_from(labelings_, first).size(), 1, batch_labelings);
    batches_[first] = draw_batch({first, first + count});
    first += count;
  }
}

std::vector<std::uint32_t> LineTests::draw_batch(Range numbers) const {
  const Index words = divide_up(design_.rows(), word_bits);
  std::vector<BitSquares> squares(words);
  for (Index place = 0; place <= numbers.size(); ++place) {
    LabelBits labels =
        place > 0 ? labelings_.marked_rows(numbers.begin + place - 1) : LabelBits(design_.rows());
    for (Index word = 0; word < words; ++word) {
      const auto bits = static_cast<std::uint32_t>(labels.words()[word / 2] >> (word % 2 * word_bits));
      squares[word][place % word_bits][place / word_bits] = place > 0 ? bits : ~bits;
    }
  }
  std::vector<std::uint32_t> by_row;
  by_row.reserve(words * word_bits * batch_words);
  for (BitSquares& square : squares) {
    transpose(square);
    for (const auto& row : square) by_row.insert(by_row.end(), row.begin(), row.end());
  }
  return by_row;
}

Measurement LineTests::measure(const Context& alone, const twosample::MeasureRequest& request,
                               std::span<const double> values, double sigma) const {
  const SortedFeature feature(design_, values, sigma);
  const PooledLine line = feature.line();
  const auto fraction_of = [&](Index row) {
    return design_.marked_fraction(design_.unit_of(row)) * design_.weight_of(row);
  };
  const std::vector<double> fractions =
      design_.has_strata() ? feature.in_order(fraction_of) : std::vector<double>();
  const auto of_place = [](const LabelingForms& forms, Index place) {
    return LabelForms{forms.own[place], forms.with_all[place], forms.own[0]};
  };
  const auto group_sums = [&](PickedRows picked) {
    const LabelingForms forms = line.forms(picked);
    std::vector<GroupSums> sums(picked.columns);
    for (Index l = 0; l < picked.columns; ++l) sums[l] = of_place(forms, l).group_sums(design_);
    if (!design_.has_subjects()) return sums;
    const std::vector<double> selves = line.totals(
        picked, feature.in_order([&](Index row) { return feature.with_self()[design_.unit_of(row)]; }));
    for (Index l = 0; l < picked.columns; ++l) set_selves(selves[l], selves[0] - selves[l], sums[l]);
    return sums;
  };

  Measurement found;
  const Index words = divide_up(design_.rows(), word_bits);
  Buffer<std::uint32_t> bits(words * batch_places);
  const auto score = [&](const Context& /*alone*/, Range numbers) {
    const View<std::uint32_t> picked{bits.data(), words, 1 + std::max<Index>(1, numbers.size()),
                                     batch_places};
    const auto shared = batches_.find(numbers.begin);
    pick_in_order(shared != batches_.end() ? std::span(shared->second)
                                           : std::span<const std::uint32_t>(draw_batch(numbers)),
                  feature.order(), picked);
    NullDraws draws{.tolerance = (design_.has_subjects() ? 4 : 1) * bounded_kernel_tolerance};
    if (design_.has_strata()) {
      if (numbers.begin == 0) found.groups = group_sums(picked.block({0, words}, {0, 2}))[1];
      const LabelingForms forms = line.forms(picked, fractions);
      for (Index l = 1; l < picked.columns; ++l)
        draws.statistics.push_back(of_place(forms, l).centred(scatter_));
    } else {
      const std::vector<GroupSums> sums = group_sums(picked);
      if (numbers.begin == 0) found.groups = sums[1];
      for (Index l = 1; l < picked.columns; ++l) draws.statistics.push_back(sums[l].mmd2());
    }
    if (numbers.begin == 0) found.estimate.statistic = draws.statistics.front();
    draws.statistics.resize(numbers.size());
    return std::vector{draws};
  };
  found.draws = std::move(draw_null(alone, labelings_, {score, batch_labelings}).front());

  if (request.bins != nullptr) {
    found.draws =
        draws_from_table(alone, request, feature.bin_sums(*request.bins), {}, found.estimate.statistic);
    found.draws.tolerance += 4 * bounded_kernel_tolerance;
  }

  found.estimate.mmd2 = found.groups.mmd2();
  found.estimate.mmd2_biased = found.groups.mmd2_biased();
  if (Subgroups::are_needed(design_)) {
    feature.set_size_from_subgroups(found.estimate);
  } else {
    set_effect_size(found.groups, found.estimate);
  }
  return found;
}

Index LineTests::held_bytes(Index rows, const DrawPlan& plan) {
  return (shared_draws(plan) / batch_labelings + 2) * rows * batch_places / 8;
}

Index LineTests::working_bytes(const Design& design) {
  constexpr Index bytes_per_summary = 512;
  const Index bins = std::min(design.units(), twosample::most_unbinned_units);
  const Index for_subjects =
      design.has_subjects() ? 32 * design.rows() + 2 * bytes_per_summary * design.units() + 16 * bins * bins
                            : 0;
  return design.rows() * (3 * batch_places / 8 + 64) + for_subjects + (Index{1} << 20);
}

}  // namespace mmdkit::explain
