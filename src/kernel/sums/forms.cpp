#include "kernel/sums/forms.hpp"

#include <unistd.h>

#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/sums/forms.cpp"
#include <hwy/foreach_target.h>

#include "kernel/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

// A table entry is one cache line of columns. A table of 64 entries takes 4 KB, and those of a block of rows
// stay in the first-level cache.
constexpr int entry_bits = 6;
constexpr Index entry_bytes = Index{1} << entry_bits;
constexpr Index group_rows = 6;
constexpr Index entries = Index{1} << group_rows;
constexpr Index batch_labelings = 2048;
constexpr double fixed_point_one = 0x1p22;

template <typename Sum>
constexpr Index entry_columns = entry_bytes / sizeof(Sum);

/// Sum is double, or std::uint32_t for rounded values.
template <typename Sum, Index groups>
struct Tables {
  static constexpr Index block_rows = groups * group_rows;
  static_assert(block_rows == 3 * 16 || (block_rows % 4 == 0 && 12 + block_rows <= 3 * 16),
                "a block lies in three words");
  static constexpr Index vectors = entry_columns<Sum> / lanes<Sum>;
  /// How many blocks a lane can take before it could overflow.
  static constexpr Index blocks_per_flush = sizeof(Sum) == 8 ? 64 : 1023 / (block_rows * vectors);

  alignas(64) Sum subset_sums[groups][entries][entry_columns<Sum>];
  /// Each labelling's bits for the rows of the block, lowest first.
  alignas(64) std::uint64_t row_bits[batch_labelings];
  alignas(64) Sum partial[batch_labelings][lanes<Sum>];
};

void gather_row_bits(TileLabels labels, Index first_row, Index side, Range batch, std::uint64_t* row_bits) {
  const Tag<std::uint64_t> tag;
  const hn::Rebind<std::uint32_t, Tag<std::uint64_t>> half;
  const hn::Rebind<std::uint16_t, Tag<std::uint64_t>> quarter;
  const std::uint16_t* words[3];
  // Rows past the tile's end have zero sums, so any of its bits will do for them.
  for (Index k = 0; k < 3; ++k) words[k] = labels.word_row(std::min(first_row / 16 + k, side / 16 - 1));
  for (Index b = 0; b < batch.size(); b += lanes<std::uint64_t>) {
    Vector<std::uint64_t> bits = hn::Zero(tag);
    MMDKIT_UNROLL for (Index k = 2; k >= 0; --k) {
      const auto word = hn::PromoteTo(half, hn::LoadU(quarter, words[k] + batch.begin + b));
      bits = hn::Or(hn::ShiftLeft<16>(bits), hn::PromoteTo(tag, word));
    }
    hn::Store(hn::ShiftRightSame(bits, static_cast<int>(first_row % 16)), tag, row_bits + b);
  }
}

template <typename Sum>
HWY_INLINE void load_entry(const double* values, Sum* entry) {
  const Tag<double> tag;
  for (Index c = 0; c < entry_columns<Sum>; c += lanes<double>) {
    if constexpr (sizeof(Sum) == 8) {
      hn::Store(hn::Load(tag, values + c), tag, entry + c);
    } else {
      const hn::Rebind<std::int32_t, Tag<double>> narrow;
      const auto whole =
          hn::DemoteTo(narrow, hn::Mul(hn::Load(tag, values + c), hn::Set(tag, fixed_point_one)));
      hn::Store(whole, narrow, reinterpret_cast<std::int32_t*>(entry) + c);
    }
  }
}

template <typename Sum, Index groups>
HWY_INLINE void fill_tables(MatrixView values, Index first_row, Index first_column,
                            Tables<Sum, groups>& tables) {
  const Tag<Sum> tag;
  constexpr Index block_rows = Tables<Sum, groups>::block_rows;
  alignas(64) Sum singles[block_rows][entry_columns<Sum>];
  for (Index r = 0; r < block_rows; ++r) {
    if (first_row + r < values.rows) {
      load_entry(&values(first_row + r, first_column), singles[r]);
    } else {
      std::fill_n(singles[r], entry_columns<Sum>, Sum{0});
    }
  }
  // The eight subset sums of three rows stay in registers, and are added to each of the other three's.
  for (Index group = 0; group < groups; ++group) {
    for (Index c = 0; c < entry_columns<Sum>; c += lanes<Sum>) {
      Vector<Sum> low[8];
      Vector<Sum> high[8];
      low[0] = high[0] = hn::Zero(tag);
      MMDKIT_UNROLL for (Index subset = 1; subset < 8; ++subset) {
        const Index row = group * group_rows + __builtin_ctzll(subset);
        low[subset] = hn::Add(low[subset & (subset - 1)], hn::Load(tag, singles[row] + c));
        high[subset] = hn::Add(high[subset & (subset - 1)], hn::Load(tag, singles[row + 3] + c));
      }
      MMDKIT_UNROLL for (Index h = 0; h < 8; ++h) {
        MMDKIT_UNROLL for (Index l = 0; l < 8; ++l) {
          hn::Store(hn::Add(high[h], low[l]), tag, tables.subset_sums[group][8 * h + l] + c);
        }
      }
    }
  }
}

/// The innermost loop: for each labelling, the entries that its rows select, in the columns that it selects.
template <typename Sum, Index groups>
HWY_NOINLINE void look_up(const std::uint16_t* HWY_RESTRICT column_words, Index first_bit, Index count,
                          Tables<Sum, groups>& tables) {
  using Bits = hwy::MakeUnsigned<Sum>;
  constexpr Index vectors = Tables<Sum, groups>::vectors;
  const Tag<Sum> tag;
  const Tag<Bits> bits_tag;
  alignas(64) Bits bit_of_column[entry_columns<Sum>];
  for (Index c = 0; c < entry_columns<Sum>; ++c) bit_of_column[c] = Bits{1} << (first_bit + c);
  Vector<Bits> column_bits[vectors];
  MMDKIT_UNROLL for (Index v = 0; v < vectors; ++v) column_bits[v] =
      hn::Load(bits_tag, bit_of_column + v * lanes<Sum>);

  const auto* const first_table = reinterpret_cast<const std::byte*>(tables.subset_sums);
#pragma GCC unroll 2
  for (Index b = 0; b < count; ++b) {
    Vector<Sum> sums[vectors];
    MMDKIT_UNROLL for (Index group = 0; group < groups; ++group) {
      // Loads are what limits this loop, so a rotation and a mask find the entry, in bytes.
      const std::uint64_t offset =
          std::rotr(tables.row_bits[b], static_cast<int>(group * group_rows) - entry_bits) &
          ((entries - 1) * entry_bytes);
      const auto* const entry =
          reinterpret_cast<const Sum*>(first_table + offset) + group * entries * entry_columns<Sum>;
      MMDKIT_UNROLL for (Index v = 0; v < vectors; ++v) {
        const Vector<Sum> part = hn::Load(tag, entry + v * lanes<Sum>);
        sums[v] = group == 0 ? part : hn::Add(sums[v], part);
      }
    }
    Vector<Sum> total = hn::Load(tag, tables.partial[b]);
    if constexpr (vectors == 1) {
      // With vectors as wide as an entry, the columns' bits are a mask as they stand.
      const auto* const bits = reinterpret_cast<const std::uint8_t*>(column_words + b) + first_bit / 8;
      total = hn::IfThenElse(hn::LoadMaskBits(tag, bits), hn::Add(total, sums[0]), total);
    } else {
      // A whole lane is read, which a single instruction broadcasts. Its high bits belong to the next
      // labelings.
      Bits word = 0;
      std::memcpy(&word, column_words + b, sizeof word);
      MMDKIT_UNROLL for (Index v = 0; v < vectors; ++v) {
        const auto selected = hn::RebindMask(tag, hn::TestBit(hn::Set(bits_tag, word), column_bits[v]));
        total = hn::Add(total, hn::IfThenElseZero(selected, sums[v]));
      }
    }
    hn::Store(total, tag, tables.partial[b]);
  }
}

template <typename Sum, Index groups>
void flush(Tables<Sum, groups>& tables, std::span<double> forms) {
  const Tag<Sum> tag;
  for (Index b = 0; b < std::ssize(forms); ++b) {
    if constexpr (sizeof(Sum) == 8) {
      forms[b] += hn::GetLane(hn::SumOfLanes(tag, hn::Load(tag, tables.partial[b])));
    } else {
      std::int64_t total = 0;
      MMDKIT_UNROLL for (const Sum part : tables.partial[b]) total += part;
      forms[b] += static_cast<double>(total) / fixed_point_one;
    }
    hn::Store(hn::Zero(tag), tag, tables.partial[b]);
  }
}

template <typename Sum, Index groups>
void forms_of_batch(const Tile& values, TileLabels rows, TileLabels columns, Range batch,
                    Tables<Sum, groups>& tables, std::span<double> forms) {
  constexpr Index width = entry_columns<Sum>;
  std::memset(tables.partial, 0, batch.size() * sizeof tables.partial[0]);
  Index blocks = 0;
  for (Index i = 0; i < values.rows; i += tables.block_rows) {
    gather_row_bits(rows, i, values.side, batch, tables.row_bits);
    for (Index j = values.diagonal ? i - i % width : 0; j < values.columns; j += width) {
      fill_tables(values.view<double>(), i, j, tables);
      look_up(columns.word_row(j / 16) + batch.begin, j % 16, batch.size(), tables);
      if (++blocks % tables.blocks_per_flush == 0) flush(tables, forms);
    }
  }
  if (blocks % tables.blocks_per_flush != 0) flush(tables, forms);
}

template <typename Sum, Index groups>
void forms_in_batches(const Tile& values, TileLabels rows, TileLabels columns, std::byte* scratch,
                      std::span<double> forms) {
  static_assert(sizeof(Tables<Sum, groups>) <= form_scratch_bytes);
  auto& tables = *new (scratch) Tables<Sum, groups>;
  // The batches are of equal size, since filling the tables costs the same however few labelings use them.
  const Index size = round_up(divide_up(rows.count, divide_up(rows.count, batch_labelings)), 32);
  for (Index first = 0; first < rows.count; first += size) {
    const Range batch{first, std::min(first + size, rows.count)};
    forms_of_batch(values, rows, columns, batch, tables, forms.subspan(first, batch.size()));
  }
}

}  // namespace

void round_tile(const Tile& values) {
  const Tag<double> tag;
  const Vector<double> rounder = hn::Set(tag, 0x1.8p52 / fixed_point_one);
  const MutableMatrixView view = values.view<double>();
  for (Index i = 0; i < view.rows; ++i) {
    for (Index j = 0; j < view.columns; j += lanes<double>) {
      hn::Store(hn::Sub(hn::Add(hn::Load(tag, &view(i, j)), rounder), rounder), tag, &view(i, j));
    }
  }
}

void all_forms(const Tile& values, bool rounded, TileLabels rows, TileLabels columns, std::byte* scratch,
               std::span<double> forms) {
  std::fill(forms.begin(), forms.end(), 0.0);
  // Only exact sums may depend on the cache, since ranks with unlike ones must round alike.
  static const bool has_large_cache = sysconf(_SC_LEVEL1_DCACHE_SIZE) >= 48 << 10;
  if (!rounded) return forms_in_batches<double, 6>(values, rows, columns, scratch, forms);
  if (has_large_cache) return forms_in_batches<std::uint32_t, 8>(values, rows, columns, scratch, forms);
  forms_in_batches<std::uint32_t, 6>(values, rows, columns, scratch, forms);
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(round_tile);
HWY_EXPORT(all_forms);

void round_values(const Tile& values) { HWY_DYNAMIC_DISPATCH(round_tile)(values); }

void label_forms(const Tile& values, bool rounded, TileLabels rows, TileLabels columns, std::byte* scratch,
                 std::span<double> forms) {
  HWY_DYNAMIC_DISPATCH(all_forms)(values, rounded, rows, columns, scratch, forms);
}

}  // namespace mmdkit
#endif
