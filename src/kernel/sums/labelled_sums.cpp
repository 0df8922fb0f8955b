#include "kernel/sums/labelled_sums.hpp"

#include <array>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/sums/labelled_sums.cpp"
#include <hwy/foreach_target.h>

#include "kernel/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

constexpr Tag<double> doubles;

void count_picked(PickedRows picked, Range rows, std::span<double> counts) {
  std::fill(counts.begin(), counts.end(), 0.0);
  for (Index first = rows.begin; first < rows.end;) {
    const Index shift = first % rows_per_pick_word;
    const Index taken = std::min(rows_per_pick_word - shift, rows.end - first);
    const auto mask = static_cast<std::uint32_t>(((std::uint64_t{1} << taken) - 1) << shift);
    const std::span<const std::uint32_t> words = picked.row(first / rows_per_pick_word);
    for (Index l = 0; l < picked.columns; ++l) counts[l] += __builtin_popcount(words[l] & mask);
    first += taken;
  }
}

constexpr Index width = terms_per_picked_row;
static_assert(width == 1 << 3);
/// The rows of a word that each table serves. Together the tables fill half of a small first-level cache.
constexpr std::array<Range, 6> table_rows{{{0, 6}, {6, 11}, {11, 16}, {16, 21}, {21, 26}, {26, 32}}};

void fill_subset_sums(const double* rows, Index count, double* table) {
  std::fill_n(table, width, 0.0);
  for (Index k = 0; k < width; k += lanes<double>) {
    for (Index bit = 0; bit < count; ++bit) {
      const auto term = hn::LoadU(doubles, rows + bit * width + k);
      const Index filled = width << bit;
#pragma GCC unroll 4
      for (Index i = k; i < filled; i += width)
        hn::Store(hn::Add(hn::Load(doubles, table + i), term), doubles, table + filled + i);
    }
  }
}

void add_picked_terms(std::span<const std::uint32_t> words, std::span<const double> terms,
                      std::span<double> sums) {
  HWY_ALIGN double tables[table_rows.size()][64 * width];
  for (std::size_t t = 0; t < table_rows.size(); ++t)
    fill_subset_sums(&terms[table_rows[t].begin * width], table_rows[t].size(), tables[t]);

  double* out = sums.data();
#pragma GCC unroll 2
  for (const std::uint32_t word : words) {
    MMDKIT_UNROLL for (Index k = 0; k < width; k += lanes<double>) {
      auto sum = hn::LoadU(doubles, out + k);
      MMDKIT_UNROLL for (std::size_t t = 0; t < table_rows.size(); ++t) {
        // A rotation and a mask give the entry's place, already multiplied by its width.
        const std::uint32_t place = std::rotr(word, static_cast<int>(table_rows[t].begin) - 3) &
                                    ((width << table_rows[t].size()) - width);
        sum = hn::Add(sum, hn::Load(doubles, tables[t] + k + place));
      }
      hn::StoreU(sum, doubles, out + k);
    }
    out += width;
  }
}

void add_multiple(double factor, std::span<const double> terms, std::span<double> sums) {
  const auto factors = hn::Set(doubles, factor);
  Index i = 0;
  for (; i + lanes<double> <= std::ssize(terms); i += lanes<double>) {
    hn::StoreU(hn::MulAdd(factors, hn::LoadU(doubles, &terms[i]), hn::LoadU(doubles, &sums[i])), doubles,
               &sums[i]);
  }
  for (; i < std::ssize(terms); ++i) sums[i] += factor * terms[i];
}

}  // namespace
}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(count_picked);
HWY_EXPORT(add_picked_terms);
HWY_EXPORT(add_multiple);

void count_picked(PickedRows picked, Range rows, std::span<double> counts) {
  HWY_DYNAMIC_DISPATCH(count_picked)(picked, rows, counts);
}

void add_picked_terms(std::span<const std::uint32_t> words, std::span<const double> terms,
                      std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(add_picked_terms)(words, terms, sums);
}

void add_multiple(double factor, std::span<const double> terms, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(add_multiple)(factor, terms, sums);
}

}  // namespace mmdkit
#endif
