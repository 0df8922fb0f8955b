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

/// The rows of a word that each table serves. Together the tables fill half of a small first-level cache.
constexpr std::array<Range, 6> table_rows{{{0, 6}, {6, 11}, {11, 16}, {16, 21}, {21, 26}, {26, 32}}};

/// A row of terms fills a cache line.
template <typename T>
constexpr Index line = 64 / sizeof(T);
static_assert(line<double> == terms_per_picked_row && line<std::uint32_t> == picked_sum_columns);

template <typename T>
void fill_subset_sums(const T* rows, Index count, T* table) {
  const Tag<T> tag;
  std::fill_n(table, line<T>, T{0});
  for (Index k = 0; k < line<T>; k += lanes<T>) {
    for (Index bit = 0; bit < count; ++bit) {
      const auto term = hn::LoadU(tag, rows + bit * line<T> + k);
      const Index filled = line<T> << bit;
#pragma GCC unroll 4
      for (Index i = k; i < filled; i += line<T>)
        hn::Store(hn::Add(hn::Load(tag, table + i), term), tag, table + filled + i);
    }
  }
}

template <typename T>
HWY_INLINE void add_picked_lines(std::span<const std::uint32_t> words, const T* terms, T* out) {
  const Tag<T> tag;
  constexpr int line_bits = std::countr_zero(static_cast<unsigned>(line<T>));
  HWY_ALIGN T tables[table_rows.size()][64 * line<T>];
  for (std::size_t t = 0; t < table_rows.size(); ++t)
    fill_subset_sums(terms + table_rows[t].begin * line<T>, table_rows[t].size(), tables[t]);

#pragma GCC unroll 2
  for (const std::uint32_t word : words) {
    MMDKIT_UNROLL for (Index k = 0; k < line<T>; k += lanes<T>) {
      auto sum = hn::LoadU(tag, out + k);
      MMDKIT_UNROLL for (std::size_t t = 0; t < table_rows.size(); ++t) {
        // A rotation and a mask give the entry's place, already multiplied by its width.
        const std::uint32_t place = std::rotr(word, static_cast<int>(table_rows[t].begin) - line_bits) &
                                    ((line<T> << table_rows[t].size()) - line<T>);
        sum = hn::Add(sum, hn::Load(tag, tables[t] + k + place));
      }
      hn::StoreU(sum, tag, out + k);
    }
    out += line<T>;
  }
}

void add_picked_terms(std::span<const std::uint32_t> words, std::span<const double> terms,
                      std::span<double> sums) {
  add_picked_lines(words, terms.data(), sums.data());
}

void raise_to_picked_sums(PickedRows picked, std::span<const std::int32_t> values,
                          std::span<std::int32_t> largest) {
  constexpr Index labelings_at_once = 1280;
  const Tag<std::int32_t> tag;
  // Unsigned sums may wrap around on their way.
  const auto* const terms = reinterpret_cast<const std::uint32_t*>(values.data());
  HWY_ALIGN std::uint32_t sums[labelings_at_once * picked_sum_columns];
  for (Index first = 0; first < picked.columns; first += labelings_at_once) {
    const Index count = std::min(labelings_at_once, picked.columns - first);
    std::fill_n(sums, count * picked_sum_columns, 0);
    for (Index word = 0; word < picked.rows; ++word) {
      add_picked_lines(picked.row(word).subspan(first, count),
                       terms + word * rows_per_pick_word * picked_sum_columns, sums);
    }
    for (Index l = 0; l < count; ++l) {
      const auto* const own = reinterpret_cast<const std::int32_t*>(sums) + l * picked_sum_columns;
      auto most = hn::Abs(hn::Load(tag, own));
      MMDKIT_UNROLL for (Index k = lanes<std::int32_t>; k < picked_sum_columns; k += lanes<std::int32_t>)
          most = hn::Max(most, hn::Abs(hn::Load(tag, own + k)));
      if (!hn::AllFalse(tag, hn::Gt(most, hn::Set(tag, largest[first + l]))))
        largest[first + l] = hn::GetLane(hn::MaxOfLanes(tag, most));
    }
  }
}

/// Sums `count` vectors of columns from `first` on. Those that would pass the end move back to it.
template <Index count>
HWY_INLINE void sum_listed_vectors(std::span<const double* const> rows, Index first, std::span<double> sums) {
  Index places[count];
  Vector<double> totals[count];
  MMDKIT_UNROLL for (Index v = 0; v < count; ++v) {
    places[v] = std::min(first + v * lanes<double>, std::ssize(sums) - lanes<double>);
    totals[v] = hn::Zero(doubles);
  }
  for (const double* const row : rows) {
    MMDKIT_UNROLL for (Index v = 0; v < count; ++v) totals[v] =
        hn::Add(totals[v], hn::LoadU(doubles, row + places[v]));
  }
  MMDKIT_UNROLL for (Index v = 0; v < count; ++v) hn::StoreU(totals[v], doubles, &sums[places[v]]);
}

void sum_listed_rows(std::span<const double* const> rows, std::span<double> sums) {
  constexpr Index at_once = 8;
  if (std::ssize(sums) >= lanes<double>) {
    for (Index first = 0; first < std::ssize(sums); first += at_once * lanes<double>)
      sum_listed_vectors<at_once>(rows, first, sums);
    return;
  }
  for (std::size_t j = 0; j < sums.size(); ++j) {
    sums[j] = 0.0;
    for (const double* const row : rows) sums[j] += row[j];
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
HWY_EXPORT(raise_to_picked_sums);
HWY_EXPORT(sum_listed_rows);
HWY_EXPORT(add_multiple);

void count_picked(PickedRows picked, Range rows, std::span<double> counts) {
  HWY_DYNAMIC_DISPATCH(count_picked)(picked, rows, counts);
}

void add_picked_terms(std::span<const std::uint32_t> words, std::span<const double> terms,
                      std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(add_picked_terms)(words, terms, sums);
}

void raise_to_picked_sums(PickedRows picked, std::span<const std::int32_t> values,
                          std::span<std::int32_t> largest) {
  HWY_DYNAMIC_DISPATCH(raise_to_picked_sums)(picked, values, largest);
}

void sum_listed_rows(std::span<const double* const> rows, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(sum_listed_rows)(rows, sums);
}

void add_multiple(double factor, std::span<const double> terms, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(add_multiple)(factor, terms, sums);
}

}  // namespace mmdkit
#endif
