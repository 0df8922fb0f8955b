#include "analyses/explain/line_draws.hpp"

#include <array>

#include "engine/line/pooled_line.hpp"
#include "inference/effect_size.hpp"

namespace mmdkit {
namespace {

constexpr Index word_bits = rows_per_pick_word;
constexpr Index batch_words = 8;
/// The first place of a batch picks all rows, and the labelings follow.
constexpr Index batch_places = batch_words * word_bits;
constexpr Index batch_labelings = batch_places - 1;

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

std::vector<Index> ascending_order(std::span<const double> values) {
  std::vector<std::pair<double, Index>> entries;
  entries.reserve(values.size());
  for (const double value : values) entries.emplace_back(value, std::ssize(entries));
  std::sort(entries.begin(), entries.end());
  std::vector<Index> order(values.size());
  std::ranges::transform(entries, order.begin(), &std::pair<double, Index>::second);
  return order;
}

void set_size_within_strata(const Design& design, std::span<const double> values,
                            std::span<const Index> order, double sigma, Estimate& estimate) {
  const DesignCells cells(design);
  std::vector<std::vector<double>> sorted(cells.count());
  for (const Index row : order) sorted[cells.cell_of(row)].push_back(values[row]);
  const auto of_cells = [&](Index a, Index b) {
    const PointSet first = summarise_sorted(sorted[a], cell_width(sigma));
    double mean = gauss_form(first, sigma);
    if (a != b) {
      const PointSet second = summarise_sorted(sorted[b], cell_width(sigma));
      mean = 0.5 * (mean + gauss_form(second, sigma) - line_mmd2(first, second, sigma));
    }
    return mean * static_cast<double>(sorted[a].size() * sorted[b].size());
  };
  const std::vector<double> with_self(values.size(), 1.0);
  cells.set_effect_size(cells.terms_of(of_cells, {}, with_self), with_self, estimate);
}

}  // namespace

LineTests::LineTests(const Design& design, const Labelings& labelings)
    : design_(design), labelings_(labelings.count()), scatter_(design.label_scatter()) {
  const bool marks_x = design.marks_x();
  // The observed labeling is needed even without a test.
  for (Index number = 0; number < std::max<Index>(1, labelings_); ++number) {
    if (number % batch_labelings == 0) batches_.emplace_back(design.rows() * batch_words, 0);
    const LabelBits labels = labelings.draw(number);
    const Index place = 1 + number % batch_labelings;
    for (Index row = 0; row < design.rows(); ++row) {
      std::uint32_t* const words = &batches_.back()[row * batch_words];
      words[0] |= 1;
      words[place / word_bits] |= static_cast<std::uint32_t>(labels[row] == marks_x) << (place % word_bits);
    }
  }
}

Measurement LineTests::measure(std::span<const double> values, double sigma) const {
  const std::vector<Index> order = ascending_order(values);
  std::vector<double> sorted;
  std::vector<double> shares;
  for (const Index row : order) {
    sorted.push_back(values[row]);
    if (design_.has_strata()) shares.push_back(design_.marked_share(row));
  }
  const PooledLine line(std::move(sorted), sigma);
  const auto of_place = [](const LabelingForms& forms, Index place) {
    return LabelForms{forms.own[place], forms.with_all[place], forms.own[0]};
  };

  Measurement found{.draws = {.tolerance = bounded_kernel_tolerance}};
  std::vector<double>& statistics = found.draws.statistics;
  const Index words = divide_up(design_.rows(), word_bits);
  Buffer<std::uint32_t> bits(words * batch_places);
  for (const std::vector<std::uint32_t>& batch : batches_) {
    const Index places = std::min(batch_places, 1 + std::max<Index>(1, labelings_) - std::ssize(statistics));
    const View<std::uint32_t> picked{bits.data(), words, places, batch_places};
    pick_in_order(batch, order, picked);
    if (statistics.empty())
      found.groups = of_place(line.forms(picked.block({0, words}, {0, 2})), 1).group_sums(design_);
    const LabelingForms forms = line.forms(picked, shares);
    for (Index l = 1; l < places; ++l) {
      const LabelForms one = of_place(forms, l);
      statistics.push_back(design_.has_strata() ? one.centred(scatter_) : one.group_sums(design_).mmd2());
    }
  }
  found.estimate.mmd2 = found.groups.mmd2();
  found.estimate.statistic = design_.has_strata() ? statistics.front() : found.estimate.mmd2;
  if (design_.has_strata()) {
    set_size_within_strata(design_, values, order, sigma, found.estimate);
  } else {
    set_effect_size(found.groups, found.estimate);
  }
  statistics.resize(labelings_);
  return found;
}

Index LineTests::held_bytes(Index rows, Index labelings) {
  return (labelings / batch_labelings + 1) * rows * batch_places / 8;
}

Index LineTests::working_bytes(Index rows) { return rows * (batch_places / 8 + 48) + (Index{1} << 20); }

}  // namespace mmdkit
