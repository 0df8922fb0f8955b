#include "kernel/sums/column_strips.hpp"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/sums/column_strips.cpp"
#include <hwy/foreach_target.h>

#include "kernel/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

StripRow centre_rows(MutableMatrixView strip, std::span<const Index> rows) {
  const Tag<double> tag;
  constexpr Index vectors = strip_columns / lanes<double>;
  Vector<double> first[vectors];
  Vector<double> means[vectors];
  Vector<double> squares[vectors];
  const auto at = [strip](Index row, Index v) { return &strip(row, v * lanes<double>); };
  MMDKIT_UNROLL for (Index v = 0; v < vectors; ++v) {
    first[v] = hn::LoadU(tag, at(rows[0], v));
    means[v] = squares[v] = hn::Zero(tag);
  }
  for (const Index row : rows) {
    MMDKIT_UNROLL for (Index v = 0; v < vectors; ++v) means[v] =
        hn::Add(means[v], hn::Sub(hn::LoadU(tag, at(row, v)), first[v]));
  }
  MMDKIT_UNROLL for (auto& mean : means) mean = hn::Div(mean, hn::Set(tag, static_cast<double>(rows.size())));
  for (const Index row : rows) {
    // The rows lie too far apart for the processor to foresee the next strip.
    __builtin_prefetch(at(row, 0) + strip_columns);
    __builtin_prefetch(at(row, 0) + strip_columns * 3 / 2);
    MMDKIT_UNROLL for (Index v = 0; v < vectors; ++v) {
      const auto centred = hn::Sub(hn::Sub(hn::LoadU(tag, at(row, v)), first[v]), means[v]);
      squares[v] = hn::MulAdd(centred, centred, squares[v]);
      hn::StoreU(centred, tag, at(row, v));
    }
  }
  StripRow sums;
  MMDKIT_UNROLL for (Index v = 0; v < vectors; ++v) hn::StoreU(squares[v], tag, &sums[v * lanes<double>]);
  return sums;
}

void round_rows(MatrixView strip, std::span<const Index> rows, const StripRow& factors,
                std::span<std::int32_t> integers) {
  const Tag<double> tag;
  const hn::Rebind<std::int32_t, Tag<double>> narrow;
  for (const Index row : rows) {
    MMDKIT_UNROLL for (Index j = 0; j < strip_columns; j += lanes<double>) {
      const auto scaled = hn::Mul(hn::LoadU(tag, &strip(row, j)), hn::LoadU(tag, &factors[j]));
      hn::StoreU(hn::DemoteTo(narrow, scaled), narrow, &integers[row * strip_columns + j]);
    }
  }
}

/// A coarse value counts in units of 2^15. Sums of them are unsigned, since they may wrap around.
using Coarse = std::uint16_t;
constexpr int coarse_shift = 15;
/// The coarse values of a row of two strips fill a cache line.
constexpr Index coarse_columns = 2 * strip_columns;
constexpr Index coarse_vectors = coarse_columns / lanes<Coarse>;
/// The tables of a block of rows fit into a small first-level cache.
constexpr Index block_rows = 2 * rows_per_pick_word;
constexpr Index table_rows = 5;
constexpr Index block_tables = divide_up(block_rows, table_rows);
constexpr Index table_values = coarse_columns << table_rows;

using StripPair = std::array<const std::int32_t*, 2>;

/// Fills the tables with the subset sums of the coarse values of some rows. Returns the most by which any
/// such sum over all those rows can miss the true one, in coarse units.
Index fill_tables(StripPair strips, Range rows, Coarse* tables) {
  constexpr std::int32_t half = 1 << (coarse_shift - 1);
  const Tag<Coarse> tag;
  std::array<std::int32_t, coarse_columns> rests{};
  std::array<std::int32_t, coarse_columns> sizes{};
  for (Index i = 0; i < round_up(rows.size(), table_rows); ++i) {
    HWY_ALIGN std::array<Coarse, coarse_columns> coarse{};
    if (i < rows.size()) {
      std::array<std::int32_t, coarse_columns> values;
      for (const Index k : {0, 1})
        std::copy_n(strips[k] + (rows.begin + i) * strip_columns, strip_columns, &values[k * strip_columns]);
      for (Index j = 0; j < coarse_columns; ++j) {
        coarse[j] = static_cast<Coarse>((values[j] + half) >> coarse_shift);
        const std::int32_t rest = ((values[j] + half) & (2 * half - 1)) - half;
        rests[j] += rest;
        sizes[j] += std::abs(rest);
      }
    }
    Coarse* const table = tables + i / table_rows * table_values;
    const Index filled = coarse_columns << (i % table_rows);
    MMDKIT_UNROLL for (Index j = 0; j < coarse_columns; j += lanes<Coarse>) {
      const auto term = hn::Load(tag, &coarse[j]);
      hn::Store(hn::Zero(tag), tag, table + j);
      for (Index k = j; k < filled; k += coarse_columns)
        hn::Store(hn::Add(hn::Load(tag, table + k), term), tag, table + filled + k);
    }
  }
  // A sum misses most if it picks just the rests of one sign.
  std::int32_t most = 0;
  for (Index j = 0; j < coarse_columns; ++j) most = std::max(most, (sizes[j] + std::abs(rests[j])) >> 1);
  return 1 + (most >> coarse_shift);
}

HWY_NOINLINE std::int32_t largest_exact_sum(PickedRows picked, Index labeling, StripPair strips) {
  const Tag<std::uint32_t> tag;
  const Tag<std::int32_t> with_sign;
  constexpr Index vectors = strip_columns / lanes<std::int32_t>;
  Vector<std::uint32_t> sums[2 * vectors];
  MMDKIT_UNROLL for (auto& sum : sums) sum = hn::Zero(tag);
  for (Index word = 0; word < picked.rows; ++word) {
    for (std::uint32_t left = picked(word, labeling); left != 0; left &= left - 1) {
      const Index first = (word * rows_per_pick_word + std::countr_zero(left)) * strip_columns;
      MMDKIT_UNROLL for (Index v = 0; v < 2 * vectors; ++v) {
        const std::int32_t* const terms = strips[v / vectors] + first + v % vectors * lanes<std::int32_t>;
        sums[v] = hn::Add(sums[v], hn::BitCast(tag, hn::LoadU(with_sign, terms)));
      }
    }
  }
  auto most = hn::Zero(with_sign);
  MMDKIT_UNROLL for (const auto& sum : sums) most = hn::Max(most, hn::Abs(hn::BitCast(with_sign, sum)));
  return hn::GetLane(hn::MaxOfLanes(with_sign, most));
}

/// Adds the entry of each of `count` tables that the bits select.
HWY_INLINE void add_entries(const Coarse* tables, Index count, std::uint64_t bits, Vector<Coarse>* sums) {
  constexpr int entry_bits = std::countr_zero(coarse_columns * sizeof(Coarse));
  MMDKIT_UNROLL for (Index t = 0; t < block_tables; ++t) {
    if (t == count) break;
    // A rotation and a mask give the entry's place in bytes.
    const std::uint64_t mask = (1 << std::min(table_rows, block_rows - t * table_rows)) - 1;
    const std::uint64_t place =
        std::rotr(bits, static_cast<int>(t * table_rows) - entry_bits) & mask << entry_bits;
    const auto* const entry =
        reinterpret_cast<const Coarse*>(reinterpret_cast<const std::byte*>(tables) + place);
    MMDKIT_UNROLL for (Index v = 0; v < coarse_vectors; ++v) sums[v] =
        hn::Add(sums[v], hn::Load(Tag<Coarse>(), entry + t * table_values + v * lanes<Coarse>));
  }
}

/// Sets the size that a labeling's coarse sums must reach to be in doubt, if they miss by at most `margin`.
void set_limits(std::span<const std::int32_t> largest, Index margin, std::int16_t* limits) {
  // A sum that has wrapped around is still above this, less the margin.
  constexpr std::int32_t highest = 32'000;
  const hn::CappedTag<std::int32_t, 8> tag;
  const hn::Rebind<std::int16_t, decltype(tag)> narrow;
  const auto lowered = static_cast<std::int32_t>(std::min<Index>(margin, highest));
  std::size_t l = 0;
  for (; l + hn::MaxLanes(tag) <= largest.size(); l += hn::MaxLanes(tag)) {
    const auto coarse =
        hn::Min(hn::ShiftRight<coarse_shift>(hn::LoadU(tag, &largest[l])), hn::Set(tag, highest));
    hn::StoreU(hn::DemoteTo(narrow, hn::Sub(coarse, hn::Set(tag, lowered))), narrow, limits + l);
  }
  for (; l < largest.size(); ++l)
    limits[l] = static_cast<std::int16_t>(std::min(largest[l] >> coarse_shift, highest) - lowered);
}

HWY_INLINE bool is_in_doubt(const Vector<Coarse>* sums, std::int16_t limit) {
  const Tag<std::int16_t> tag;
  auto high = hn::BitCast(tag, sums[0]);
  auto low = high;
  MMDKIT_UNROLL for (Index v = 1; v < coarse_vectors; ++v) {
    high = hn::Max(high, hn::BitCast(tag, sums[v]));
    low = hn::Min(low, hn::BitCast(tag, sums[v]));
  }
  // The complement of x is -x - 1, which cannot overflow.
  return !hn::AllTrue(tag, hn::Lt(hn::Max(high, hn::Not(low)), hn::Set(tag, limit)));
}

void raise_to_largest_sums(PickedRows picked, Index rows, std::span<const std::int32_t> values,
                           std::span<std::int32_t> largest) {
  constexpr Index labelings_at_once = 1280;
  const Tag<Coarse> tag;
  // A lone strip stands for both.
  const StripPair strips{values.data(), values.last(picked.rows * rows_per_pick_word * strip_columns).data()};
  alignas(64) Coarse tables[block_tables * table_values];
  std::int16_t limits[labelings_at_once];
  alignas(64) Coarse partial[labelings_at_once][coarse_columns];
  for (Index first = 0; first < picked.columns; first += labelings_at_once) {
    const Index count = std::min(labelings_at_once, picked.columns - first);
    Index margin = 0;
    for (Index row = 0; row < rows; row += block_rows) {
      const Range block{row, std::min(row + block_rows, rows)};
      margin += fill_tables(strips, block, tables);
      if (block.end == rows) set_limits(largest.subspan(first, count), margin, limits);
      const Index used_tables = divide_up(block.size(), table_rows);
      // Rows past the end are 0, so any bits will do for them.
      const std::uint32_t* const low = &picked(block.begin / rows_per_pick_word, first);
      const std::uint32_t* const high = &picked((block.end - 1) / rows_per_pick_word, first);
      for (Index l = 0; l < count; ++l) {
        Vector<Coarse> sums[coarse_vectors];
        MMDKIT_UNROLL for (Index v = 0; v < coarse_vectors; ++v) sums[v] =
            row == 0 ? hn::Zero(tag) : hn::Load(tag, partial[l] + v * lanes<Coarse>);
        add_entries(tables, used_tables, std::uint64_t{high[l]} << rows_per_pick_word | low[l], sums);
        if (block.end < rows) {
          MMDKIT_UNROLL for (Index v = 0; v < coarse_vectors; ++v)
              hn::Store(sums[v], tag, partial[l] + v * lanes<Coarse>);
        } else if (HWY_UNLIKELY(is_in_doubt(sums, limits[l]))) {
          largest[first + l] = std::max(largest[first + l], largest_exact_sum(picked, first + l, strips));
        }
      }
    }
  }
}

}  // namespace
}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(centre_rows);
HWY_EXPORT(round_rows);
HWY_EXPORT(raise_to_largest_sums);

StripRow centre_rows(MutableMatrixView strip, std::span<const Index> rows) {
  return HWY_DYNAMIC_DISPATCH(centre_rows)(strip, rows);
}

void round_rows(MatrixView strip, std::span<const Index> rows, const StripRow& factors,
                std::span<std::int32_t> integers) {
  HWY_DYNAMIC_DISPATCH(round_rows)(strip, rows, factors, integers);
}

void raise_to_largest_sums(PickedRows picked, Index rows, std::span<const std::int32_t> strips,
                           std::span<std::int32_t> largest) {
  HWY_DYNAMIC_DISPATCH(raise_to_largest_sums)(picked, rows, strips, largest);
}

}  // namespace mmdkit
#endif
