#include "data/sources/scan.hpp"

#include <array>
#include <cmath>
#include <future>
#include <utility>

#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

/// A block stays in the cache between reading and visiting.
constexpr Index block_values = Index{1} << 17;
/// Rows are summed in order within a stripe, and the stripes exactly. This many make the latter cheap.
constexpr Index fewest_stripe_rows = 256;
constexpr Index least_sum_bytes = Index{16} << 20;

Index block_rows(const RowSource& source) {
  return std::max<Index>(1, block_values / std::max<Index>(1, source.columns()));
}

std::vector<Range> cut(std::span<const Range> ranges, Index step) {
  std::vector<Range> pieces;
  for (const Range range : ranges) std::ranges::copy(runs_of(range, step), std::back_inserter(pieces));
  return pieces;
}

/// This rank's part of the stripes that depend on the shape alone.
std::vector<Range> own_stripes(const Communicator& comm, const RowSource& source,
                               std::span<const Range> parts) {
  const std::vector<Range> stripes = cut(parts, std::max(fewest_stripe_rows, block_rows(source)));
  const Range own = own_part(comm, source, std::ssize(stripes));
  return {stripes.begin() + own.begin, stripes.begin() + own.end};
}

/// Only the main thread may read, so with a second thread each block is visited while the next is read.
void visit_stripes(const Context& context, const RowSource& source, std::span<const Range> stripes,
                   const BlockVisitor& visit) {
  context.comm.all_or_none([&] {
    const std::vector<Range> blocks = cut(stripes, block_rows(source));
    const Index height = blocks.empty() ? 0 : std::min(block_rows(source), source.rows());
    std::array<Matrix, 2> buffers{Matrix(height, source.columns()), Matrix(height, source.columns())};
    const bool overlap = context.threads > 1 && source.rows() > 2 * height;
    LocalWork progress(context, "blocks of the input read", std::ssize(blocks));
    std::future<void> visiting;
    for (Index b = 0; b < std::ssize(blocks); ++b) {
      const MutableMatrixView values = buffers[overlap ? b % 2 : 0].view().row_block({0, blocks[b].size()});
      source.read(indices(blocks[b]), {0, source.columns()}, values);
      if (visiting.valid()) visiting.get();
      if (overlap) {
        visiting =
            std::async(std::launch::async, [&visit, rows = blocks[b], values] { visit(rows, values); });
      } else {
        visit(blocks[b], values);
      }
      progress.update(b + 1);
    }
    if (visiting.valid()) visiting.get();
  });
}

/// Adds x - pivot and its square. The pivot is a value of the column, so that large offsets do not cancel.
void add_deviations(MatrixView values, const double* __restrict pivots, double* __restrict sums,
                    double* __restrict squares) {
  for (Index i = 0; i < values.rows; ++i) {
    const double* const row = values.row(i).data();
    for (Index j = 0; j < values.columns; ++j) {
      const double deviation = row[j] - pivots[j];
      sums[j] += deviation;
      squares[j] += deviation * deviation;
    }
  }
}

/// Adds the next column, from the sum of its deviations and that of their squares.
void add_column(Moments& moments, double pivot, const ExactSum& deviations, const ExactSum& squares) {
  const auto count = static_cast<double>(std::max<Index>(1, moments.rows));
  const double sum = deviations.value();
  const double spread = squares.value() - sum * (sum / count);
  moments.means.push_back(pivot + sum / count);
  moments.variances.push_back(std::max(spread, 0.0) / std::max(1.0, count - 1.0));  // NaN stays NaN.
}

/// Collective. One pass, which adds a run of columns to the moments.
void measure_columns(const Context& context, const RowSource& source, std::span<const Range> parts,
                     Range columns, const BlockVisitor& also, PartedMoments& moments) {
  const Index width = columns.size();
  const std::vector<double> first_row = fetch_row(context.comm, source, 0);
  const double* const pivots = first_row.data() + columns.begin;
  const std::vector<Range> stripes = own_stripes(context.comm, source, parts);
  std::vector<ExactSum> totals(parts.size() * 2 * width);
  std::vector<double> running(2 * width);
  auto stripe = stripes.begin();
  visit_stripes(context, source, stripes, [&](Range rows, MatrixView values) {
    if (also) also(rows, values);
    add_deviations(values.block({0, values.rows}, columns), pivots, running.data(), running.data() + width);
    if (rows.end != stripe->end) return;
    const Index part =
        std::ranges::find_if(parts, [&](Range range) { return range.contains(rows.begin); }) - parts.begin();
    for (Index j = 0; j < 2 * width; ++j) totals[part * 2 * width + j].add(std::exchange(running[j], 0.0));
    ++stripe;
  });
  context.comm.sum(totals);

  for (Index j = 0; j < width; ++j) {
    ExactSum deviations;
    ExactSum squares;
    for (Index part = 0; part < std::ssize(parts); ++part) {
      const ExactSum* const own = &totals[part * 2 * width + j];
      add_column(moments.parts[part], pivots[j], own[0], own[width]);
      deviations.merge(own[0]);
      squares.merge(own[width]);
    }
    add_column(moments.pooled, pivots[j], deviations, squares);
  }
}

void note_gaps(Gaps& gaps, Index row, std::span<const double> values) {
  double smallest = gaps.smallest;
  for (Index j = 0; j < std::ssize(values); ++j) {
    if (std::isfinite(values[j])) {
      gaps.largest[j] = std::max(gaps.largest[j], values[j]);
      smallest = std::min(smallest, values[j]);
    } else if (std::isinf(values[j])) {
      if (gaps.infinite_cells++ == 0) gaps.first_infinite = EntryPlace{row, j};
    } else {
      ++gaps.missing_by_column[j];
      if (gaps.rows_with_missing.empty()) gaps.first_missing = EntryPlace{row, j};
      if (gaps.rows_with_missing.empty() || gaps.rows_with_missing.back() != row)
        gaps.rows_with_missing.push_back(row);
    }
  }
  gaps.smallest = smallest;
}

/// Adds the gaps of later rows.
void append_gaps(Gaps& gaps, const Gaps& later) {
  if (!gaps.first_missing) gaps.first_missing = later.first_missing;
  if (!gaps.first_infinite) gaps.first_infinite = later.first_infinite;
  gaps.infinite_cells += later.infinite_cells;
  gaps.smallest = std::min(gaps.smallest, later.smallest);
  gaps.rows_with_missing.insert(gaps.rows_with_missing.end(), later.rows_with_missing.begin(),
                                later.rows_with_missing.end());
  for (std::size_t j = 0; j < gaps.largest.size(); ++j) {
    gaps.missing_by_column[j] += later.missing_by_column[j];
    gaps.largest[j] = std::max(gaps.largest[j], later.largest[j]);
  }
}

}  // namespace

void visit_blocks(const Context& context, const RowSource& source, const BlockVisitor& visit) {
  const std::array all{Range{0, source.rows()}};
  visit_stripes(context, source, own_stripes(context.comm, source, all), visit);
}

Matrix copy_rows(const Context& context, const RowSource& source, RowList rows) {
  Matrix values;
  context.comm.all_or_none([&] { values = Matrix(std::ssize(rows), source.columns()); });
  LocalWork progress(context, "rows read", values.rows());
  for (const Range piece : runs_of(
           {0, values.rows()}, std::max<Index>(context.comm.max(context.threads), 8 * block_rows(source)))) {
    context.comm.all_or_none([&] { progress.update(piece.begin); });
    fetch_rows(context.comm, source, rows.subspan(piece.begin, piece.size()), {0, source.columns()},
               values.view().row_block(piece));
  }
  return values;
}

PartedMoments measure_moments(const Context& context, const RowSource& source, std::span<const Range> parts,
                              const BlockVisitor& also) {
  PartedMoments moments{{source.rows()}};
  for (const Range part : parts) moments.parts.push_back({part.size()});
  // Between ranks the sums are also held as a message, and as another rank's.
  const Index column_bytes =
      std::ssize(parts) * 2 * Index{sizeof(ExactSum)} * (context.comm.size() > 1 ? 3 : 1);
  const Index room_bytes = std::max(least_sum_bytes, (context.memory_bytes - source.held_bytes()) / 2);
  for (const Range columns :
       runs_of({0, source.columns()}, divide_up(room_bytes, std::max<Index>(1, column_bytes))))
    measure_columns(context, source, parts, columns, columns.begin == 0 ? also : BlockVisitor(), moments);
  moments.finite =
      std::ranges::all_of(moments.pooled.variances, [](double value) { return std::isfinite(value); });
  return moments;
}

Gaps find_gaps(const Context& context, const RowSource& source) {
  Gaps own{.missing_by_column = std::vector<Index>(source.columns()),
           .largest = std::vector<double>(source.columns(), -HUGE_VAL)};
  visit_blocks(context, source, [&](Range rows, MatrixView values) {
    for (Index i = 0; i < values.rows; ++i) note_gaps(own, rows.begin + i, values.row(i));
  });
  std::vector<Gaps> all = context.comm.gather(own);
  for (std::size_t rank = 1; rank < all.size(); ++rank) append_gaps(own, all[rank]);
  context.comm.broadcast(own);
  return own;
}

std::vector<double> fetch_row(const Communicator& comm, const RowSource& source, Index row) {
  const Index width = source.columns();
  std::vector<double> values(width);
  comm.on_root([&] { source.read({&row, 1}, {0, width}, {values.data(), 1, width, width}); });
  comm.broadcast_in_place(std::as_writable_bytes(std::span(values)));
  return values;
}

}  // namespace mmdkit
