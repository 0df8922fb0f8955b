#include "kernel/sums/forms.hpp"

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
constexpr Index entry_columns = entry_bytes / sizeof(double);
constexpr Index groups = 6;
constexpr Index block_rows = groups * group_rows;
static_assert(block_rows % 4 == 0 && 12 + block_rows <= 3 * 16, "a block lies in three words");
constexpr Index entry_vectors = entry_columns / lanes<double>;
/// A lane's partial sum takes so many blocks, which keeps its rounding error small.
constexpr Index blocks_per_flush = 64;

struct Tables {
  alignas(64) double subset_sums[groups][entries][entry_columns];
  /// Each labelling's bits for the rows of the block, lowest first.
  alignas(64) std::uint64_t row_bits[batch_labelings];
  alignas(64) double partial[batch_labelings][lanes<double>];
};
static_assert(sizeof(Tables) <= form_scratch_bytes);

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

HWY_INLINE void fill_tables(MatrixView values, Index first_row, Index first_column, Tables& tables) {
  const Tag<double> tag;
  alignas(64) double singles[block_rows][entry_columns];
  for (Index r = 0; r < block_rows; ++r) {
    if (first_row + r < values.rows) {
      std::copy_n(&values(first_row + r, first_column), entry_columns, singles[r]);
    } else {
      std::fill_n(singles[r], entry_columns, 0.0);
    }
  }
  // The eight subset sums of three rows stay in registers, and are added to each of the other three's.
  for (Index group = 0; group < groups; ++group) {
    for (Index c = 0; c < entry_columns; c += lanes<double>) {
      Vector<double> low[8];
      Vector<double> high[8];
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
HWY_NOINLINE void look_up(const std::uint16_t* HWY_RESTRICT column_words, Index first_bit, Index count,
                          Tables& tables) {
  using Bits = std::uint64_t;
  const Tag<double> tag;
  const Tag<Bits> bits_tag;
  alignas(64) Bits bit_of_column[entry_columns];
  for (Index c = 0; c < entry_columns; ++c) bit_of_column[c] = Bits{1} << (first_bit + c);
  Vector<Bits> column_bits[entry_vectors];
  MMDKIT_UNROLL for (Index v = 0; v < entry_vectors; ++v) column_bits[v] =
      hn::Load(bits_tag, bit_of_column + v * lanes<double>);

  const auto* const first_table = reinterpret_cast<const std::byte*>(tables.subset_sums);
#pragma GCC unroll 2
  for (Index b = 0; b < count; ++b) {
    Vector<double> sums[entry_vectors];
    MMDKIT_UNROLL for (Index group = 0; group < groups; ++group) {
      // Loads are what limits this loop, so a rotation and a mask find the entry, in bytes.
      const std::uint64_t offset =
          std::rotr(tables.row_bits[b], static_cast<int>(group * group_rows) - entry_bits) &
          ((entries - 1) * entry_bytes);
      const auto* const entry =
          reinterpret_cast<const double*>(first_table + offset) + group * entries * entry_columns;
      MMDKIT_UNROLL for (Index v = 0; v < entry_vectors; ++v) {
        const Vector<double> part = hn::Load(tag, entry + v * lanes<double>);
        sums[v] = group == 0 ? part : hn::Add(sums[v], part);
      }
    }
    Vector<double> total = hn::Load(tag, tables.partial[b]);
    if constexpr (entry_vectors == 1) {
      // With vectors as wide as an entry, the columns' bits are a mask as they stand.
      const auto* const bits = reinterpret_cast<const std::uint8_t*>(column_words + b) + first_bit / 8;
      total = hn::IfThenElse(hn::LoadMaskBits(tag, bits), hn::Add(total, sums[0]), total);
    } else {
      // A whole lane is read, which a single instruction broadcasts. Its high bits belong to the next
      // labelings.
      Bits word = 0;
      std::memcpy(&word, column_words + b, sizeof word);
      MMDKIT_UNROLL for (Index v = 0; v < entry_vectors; ++v) {
        const auto selected = hn::RebindMask(tag, hn::TestBit(hn::Set(bits_tag, word), column_bits[v]));
        total = hn::Add(total, hn::IfThenElseZero(selected, sums[v]));
      }
    }
    hn::Store(total, tag, tables.partial[b]);
  }
}

void flush(Tables& tables, std::span<double> forms) {
  const Tag<double> tag;
  for (Index b = 0; b < std::ssize(forms); ++b) {
    forms[b] += hn::GetLane(hn::SumOfLanes(tag, hn::Load(tag, tables.partial[b])));
    hn::Store(hn::Zero(tag), tag, tables.partial[b]);
  }
}

void forms_of_batch(const Tile& values, TileLabels rows, TileLabels columns, Range batch, Tables& tables,
                    std::span<double> forms) {
  std::memset(tables.partial, 0, batch.size() * sizeof tables.partial[0]);
  Index blocks = 0;
  for (Index i = 0; i < values.rows; i += block_rows) {
    gather_row_bits(rows, i, values.side, batch, tables.row_bits);
    for (Index j = values.diagonal ? i - i % entry_columns : 0; j < values.columns; j += entry_columns) {
      fill_tables(values.view<double>(), i, j, tables);
      look_up(columns.word_row(j / 16) + batch.begin, j % 16, batch.size(), tables);
      if (++blocks % blocks_per_flush == 0) flush(tables, forms);
    }
  }
  if (blocks % blocks_per_flush != 0) flush(tables, forms);
}

}  // namespace

void all_forms(const Tile& values, TileLabels rows, TileLabels columns, std::byte* scratch,
               std::span<double> forms) {
  std::fill(forms.begin(), forms.end(), 0.0);
  auto& tables = *new (scratch) Tables;
  // The batches are of equal size, since filling the tables costs the same however few labelings use them.
  const Index size = round_up(divide_up(rows.count, divide_up(rows.count, batch_labelings)), 32);
  for (Index first = 0; first < rows.count; first += size) {
    const Range batch{first, std::min(first + size, rows.count)};
    forms_of_batch(values, rows, columns, batch, tables, forms.subspan(first, batch.size()));
  }
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(all_forms);

void label_forms(const Tile& values, TileLabels rows, TileLabels columns, std::byte* scratch,
                 std::span<double> forms) {
  HWY_DYNAMIC_DISPATCH(all_forms)(values, rows, columns, scratch, forms);
}

}  // namespace mmdkit
#endif
