#include "analyses/twosample/landmarks/label_sums.hpp"

#include <fmt/core.h>

#include "inference/dealing.hpp"
#include "kernel/algebra/dense.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::twosample {
namespace {

/// Bits are turned into numbers for this many rows and labelings at once, which stay in the second-level
/// cache.
constexpr Index patch_rows = 96;
constexpr Index patch_labelings = 9 * dense_step;

void unpack_bits(const LabelWords& bits, Index first_unit, Index first_labeling, MutableMatrixView out) {
  for (Index i = 0; i < out.rows; ++i) {
    const std::uint16_t* const words = bits.of_row(first_unit + i) + first_labeling;
    const auto shift = static_cast<int>((first_unit + i) % LabelWords::rows_per_word);
    double* const row = &out(i, 0);
    for (Index b = 0; b < out.columns; ++b) row[b] = words[b] >> shift & 1;
  }
}

/// Where each sum stands among a block's terms: rows of features for the labelings and for two more, then the
/// squared lengths for the labelings and for all.
struct Layout {
  Index labelings;
  Index width;

  [[nodiscard]] Index padded() const { return round_up(labelings, dense_step); }
  [[nodiscard]] Index all_row() const { return padded(); }
  [[nodiscard]] Index expected_row() const { return padded() + 1; }
  [[nodiscard]] Index first_square() const { return (padded() + 2) * width; }
  [[nodiscard]] Index size() const { return first_square() + padded() + 1; }
};

void add_block(const FeatureBlock& block, const Design& design, const LabelWords& bits, const Layout& layout,
               Matrix& patch, std::span<double> terms) {
  const MutableMatrixView sums{terms.data(), layout.padded() + 2, layout.width, layout.width};
  const Index count = block.rows.size();
  std::vector<double> factors(count, 1.0);
  add_scaled_rows(block.features, factors.data(), &sums(layout.all_row(), 0));
  for (Index i = 0; i < count; ++i) factors[i] = design.x_fraction(block.rows.begin + i);
  add_scaled_rows(block.features, factors.data(), &sums(layout.expected_row(), 0));
  squared_lengths(block.features, factors.data());
  terms.back() = std::accumulate(factors.begin(), factors.end(), 0.0);

  for (Index b = 0; b < layout.labelings; b += patch_labelings) {
    const Index labelings = std::min(patch_labelings, layout.labelings - b);
    for (Index i = 0; i < count; i += patch_rows) {
      const Range rows{i, std::min(i + patch_rows, count)};
      const MutableMatrixView marks =
          patch.view().block({0, rows.size()}, {0, round_up(labelings, dense_step)});
      unpack_bits(bits, block.rows.begin + i, b, marks);
      add_transposed_product(marks.block({0, rows.size()}, {0, round_up(labelings, 8)}),
                             block.features.row_block(rows), sums.row_block({b, layout.padded()}));
      add_scaled_rows(marks, &factors[i], &terms[layout.first_square() + b]);
    }
  }
}

}  // namespace

Findings sweep_labelings(const Context& context, FeatureBlocks& units, const MeasureRequest& request,
                         Range numbers, const std::string& name) {
  if (auto stored = context.recall<Findings>(name)) return std::move(*stored);
  const Design& design = request.design;
  const Layout layout{numbers.size(), units.width()};
  const LabelWords bits(
      context, numbers, [&](Index number) { return request.labelings.draw(number); }, units.own_rows(),
      units.own_rows().size(), layout.padded());
  std::vector<Matrix> patches;
  patches.reserve(context.threads);
  for (int thread = 0; thread < context.threads; ++thread) patches.emplace_back(patch_rows, patch_labelings);
  const auto work = [&](const FeatureBlock& block, std::span<double> terms) {
    add_block(block, design, bits, layout, patches[block.thread], terms);
  };
  const std::string sweep = fmt::format("{}/{}", name, numbers.begin);
  const std::vector<double> totals = units.sum(context, layout.size(), work, sweep);

  const auto row = [&](Index i) {
    return std::vector(&totals[i * layout.width], &totals[(i + 1) * layout.width]);
  };
  const auto in_x = [&](Index b) { return FeatureSum{row(b), totals[layout.first_square() + b]}; };
  const std::vector<double> expected_x = row(layout.expected_row());
  const double scatter = design.label_scatter();
  Findings found{{row(layout.all_row()), totals.back()}, in_x(0)};
  for (Index b = 0; b < numbers.size(); ++b) {
    found.statistics.push_back(request.contrast == Contrast::centred
                                   ? centred_contrast(scatter, expected_x, in_x(b))
                                   : unbiased_contrast(design, found.all, in_x(b)));
  }
  context.journal.forget(sweep);
  end_stage(context, name, [&] { return to_bytes(found); });
  return found;
}

Index label_sums_bytes(const Context& context, Index units, Index width, Index labelings) {
  const Layout layout{labelings, width};
  const Index per_thread = patch_rows * patch_labelings * Index{sizeof(double)};
  return layout.size() * FeatureBlocks::sum_bytes_per_term(context) +
         context.comm.max(context.threads) * per_thread +
         LabelWords::dealing_bytes(context, labelings, units) +
         layout.padded() * (units / context.comm.size() + 1024) / 8;
}

}  // namespace mmdkit::twosample
