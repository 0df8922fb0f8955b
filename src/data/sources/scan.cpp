#include "data/sources/scan.hpp"

#include <array>
#include <atomic>
#include <cmath>
#include <future>
#include <mutex>
#include <utility>

#include "data/sources/sparse_rows.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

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

/// Consecutive rows of a source, about block_values of them if it stores so many.
class Block {
 public:
  /// Reads from the start of `rows`, and returns the first that it has left.
  Index read(const RowSource& source, Range rows) {
    const Index step = block_rows(source);
    width_ = source.columns();
    rows_ = {rows.begin, std::min(rows.begin + step, rows.end)};
    if (!is_sparse(source)) {
      if (dense_.rows() < rows_.size()) dense_ = Matrix(std::min(step, source.rows()), width_);
      source.read(indices(rows_), {0, width_}, dense_.view().row_block({0, rows_.size()}));
      return rows_.end;
    }
    sparse_.clear();
    for (rows_.end = rows.begin; rows_.end < rows.end && std::ssize(sparse_.values) < block_values / 2;) {
      const Range run{rows_.end, std::min(rows_.end + step, rows.end)};
      append_rows(source, indices(run), sparse_);
      rows_.end = run.end;
    }
    return rows_.end;
  }

  void visit(const RowVisitor& visitor) {
    for (Index i = 0; i < rows_.size(); ++i) {
      if (sparse_.rows() == 0) {
        visitor({rows_.begin + i, width_, dense_.row(i)});
      } else {
        visitor({rows_.begin + i, width_, sparse_.values_of(i), &sparse_.columns[sparse_.starts[i]]});
      }
    }
  }

 private:
  Range rows_;
  Index width_ = 0;
  Matrix dense_;
  SparseRows sparse_;
};

/// Takes the rows in order. With a second thread, each block is visited while the next is read.
void visit_stripes(const Context& context, const RowSource& source, std::span<const Range> stripes,
                   const RowVisitor& visit) {
  context.comm.all_or_none([&] {
    if (stripes.empty()) return;
    const Range rows{stripes.front().begin, stripes.back().end};
    const bool overlap = context.threads > 1 && source.rows() > 2 * block_rows(source);
    LocalWork progress(context, "rows of the input read", rows.size());
    std::array<Block, 2> blocks;
    std::future<void> visiting;
    for (Index next = rows.begin, turn = 0; next < rows.end; ++turn) {
      Block& block = blocks[overlap ? turn % 2 : 0];
      next = block.read(source, {next, rows.end});
      if (visiting.valid()) visiting.get();
      if (overlap) {
        visiting = std::async(std::launch::async, [&visit, &block] { block.visit(visit); });
      } else {
        block.visit(visit);
      }
      progress.update(next - rows.begin);
    }
    if (visiting.valid()) visiting.get();
  });
}

/// Each of some threads reads and visits whole stripes, with the rows of each in order.
void share_stripes(const Context& context, const RowSource& source, std::span<const Range> stripes,
                   int threads, const ThreadVisitor& visit) {
  if (threads == 1)
    return visit_stripes(context, source, stripes, [&](const StoredRow& row) { visit(row, 0); });
  context.comm.all_or_none([&] {
    if (stripes.empty()) return;
    LocalWork progress(context, "rows of the input read", stripes.back().end - stripes.front().begin);
    std::vector<Block> blocks(threads);
    std::atomic<Index> done = 0;
    parallel_for(threads, std::ssize(stripes), [&](Index i, int thread) {
      for (Index next = stripes[i].begin; next < stripes[i].end;) {
        next = blocks[thread].read(source, {next, stripes[i].end});
        blocks[thread].visit([&](const StoredRow& row) { visit(row, thread); });
        if (thread == 0) progress.update(done);
      }
      done += stripes[i].size();
    });
  });
}

/// The sums of x - pivot and of its square, for a run of columns. The pivot is a value of the column, so that
/// large offsets do not cancel.
class Deviations {
 public:
  Deviations(std::span<const double> pivots, Range columns)
      : columns_(columns), pivots_(pivots.subspan(columns.begin, columns.size())), sums_(2 * columns.size()) {
    for (Index j = 0; j < columns.size(); ++j) {
      if (pivots_[j] != 0.0) off_zero_.push_back(j);
    }
  }

  void add(const StoredRow& row) {
    if (row.columns == nullptr)
      return add_run(&row.values[columns_.begin], pivots_.data(), sums_.data(), &sums_[columns_.size()]);
    // A zero that is left out deviates only from a pivot that is not 0.
    auto next = off_zero_.begin();
    for (Index entry = 0; entry < std::ssize(row.values); ++entry) {
      const Index j = row.columns[entry] - columns_.begin;
      if (j < 0 || j >= columns_.size()) continue;
      for (; next != off_zero_.end() && *next < j; ++next) add_one(*next, 0.0);
      if (next != off_zero_.end() && *next == j) ++next;
      add_one(j, row.values[entry]);
    }
    for (; next != off_zero_.end(); ++next) add_one(*next, 0.0);
  }

  /// Adds the sums to the totals, first all of the deviations and then all of the squares, and starts afresh.
  void move_to(ExactSum* totals) {
    for (Index j = 0; j < std::ssize(sums_); ++j) {
      if (sums_[j] != 0.0) totals[j].add(std::exchange(sums_[j], 0.0));
    }
  }

 private:
  void add_run(const double* __restrict values, const double* __restrict pivots, double* __restrict sums,
               double* __restrict squares) const {
    for (Index j = 0, count = columns_.size(); j < count; ++j) {
      const double deviation = values[j] - pivots[j];
      sums[j] += deviation;
      squares[j] += deviation * deviation;
    }
  }
  void add_one(Index j, double value) {
    const double deviation = value - pivots_[j];
    sums_[j] += deviation;
    sums_[columns_.size() + j] += deviation * deviation;
  }

  Range columns_;
  std::span<const double> pivots_;
  std::vector<Index> off_zero_;
  std::vector<double> sums_;
};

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
                     Range columns, const ThreadVisitor& also, PartedMoments& moments) {
  const Index width = columns.size();
  const std::vector<double> first_row = fetch_row(context.comm, source, 0);
  const double* const pivots = first_row.data() + columns.begin;
  const std::vector<Range> stripes = own_stripes(context.comm, source, parts);
  std::vector<ExactSum> totals(parts.size() * 2 * width);
  std::mutex totals_lock;
  struct alignas(64) Running {
    Deviations deviations;
    /// The end of the stripe in hand.
    Index end = 0;
  };
  const Index bytes_each = (4 * width + source.columns()) * Index{sizeof(double)};
  const bool is_small = source.rows() <= 2 * block_rows(source);
  const int threads = is_small ? 1 : reading_threads(context, source, bytes_each);
  std::vector<Running> running(threads, {{first_row, columns}});
  share_stripes(context, source, stripes, threads, [&](const StoredRow& row, int thread) {
    if (also) also(row, thread);
    auto& [deviations, end] = running[thread];
    deviations.add(row);
    if (row.number >= end) end = std::ranges::upper_bound(stripes, row.number, {}, &Range::end)->end;
    if (row.number + 1 != end) return;
    const Index part = std::ranges::upper_bound(parts, row.number, {}, &Range::end) - parts.begin();
    const std::lock_guard lock(totals_lock);
    deviations.move_to(&totals[part * 2 * width]);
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

void note_gaps(Gaps& gaps, const StoredRow& row) {
  double smallest = row.omits_zeros() ? std::min(gaps.smallest, 0.0) : gaps.smallest;
  for (Index entry = 0; entry < std::ssize(row.values); ++entry) {
    const EntryPlace place{row.number, row.column(entry)};
    const double value = row.values[entry];
    if (std::isfinite(value)) {
      gaps.largest[place.column] = std::max(gaps.largest[place.column], value);
      smallest = std::min(smallest, value);
    } else if (std::isinf(value)) {
      if (gaps.infinite_cells++ == 0) gaps.first_infinite = place;
    } else {
      ++gaps.missing_by_column[place.column];
      if (gaps.rows_with_missing.empty()) gaps.first_missing = place;
      if (gaps.rows_with_missing.empty() || gaps.rows_with_missing.back() != row.number)
        gaps.rows_with_missing.push_back(row.number);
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

std::uint64_t StoredRow::checksum(bool covers_zeros) const {
  constexpr Index wide = Index{1} << 10;
  const Index most_entries = covers_zeros || width < wide ? -1 : width / 8;
  Index entries = 0;
  for (Index at = 0; at < std::ssize(values) && entries <= most_entries; ++at)
    entries += values[at] != 0.0 ? 1 : 0;
  if (entries > most_entries && !omits_zeros()) return mmdkit::checksum(std::as_bytes(values));
  std::vector<double> spelt(entries > most_entries ? width : 0);
  for (Index at = 0; at < std::ssize(values); ++at) {
    if (entries > most_entries) {
      spelt[column(at)] = values[at];
    } else if (values[at] != 0.0) {
      spelt.push_back(static_cast<double>(column(at)));
      spelt.push_back(values[at]);
    }
  }
  return mmdkit::checksum(std::as_bytes(std::span(spelt)));
}

void visit_rows(const Context& context, const RowSource& source, const RowVisitor& visit) {
  const std::array all{Range{0, source.rows()}};
  visit_stripes(context, source, own_stripes(context.comm, source, all), visit);
}

Matrix copy_rows(const Context& context, const RowSource& source, RowList rows) {
  Matrix values;
  context.comm.all_or_none([&] { values = Matrix(std::ssize(rows), source.columns()); });
  LocalWork progress(context, "rows read", values.rows());
  // A narrow row may be computed from a wide one, so the pieces grow only while they are quick.
  for (Index done = 0, step = context.comm.max(context.threads); done < values.rows();) {
    context.comm.all_or_none([&] { progress.update(done); });
    const Range piece{done, std::min(done + step, values.rows())};
    const Stopwatch clock;
    fetch_rows(context.comm, source, rows.subspan(piece.begin, piece.size()), {0, source.columns()},
               values.view().row_block(piece));
    done = piece.end;
    if (!context.comm.any(clock.seconds() > 0.1) && step < 8 * block_rows(source)) step *= 2;
  }
  return values;
}

PartedMoments measure_moments(const Context& context, const RowSource& source, std::span<const Range> parts,
                              const ThreadVisitor& also) {
  PartedMoments moments{{source.rows()}};
  for (const Range part : parts) moments.parts.push_back({part.size()});
  // Between ranks the sums are also held as a message, and as another rank's.
  const Index column_bytes =
      std::ssize(parts) * 2 * Index{sizeof(ExactSum)} * (context.comm.size() > 1 ? 3 : 1);
  const Index room_bytes = std::max(least_sum_bytes, (context.memory_bytes - source.held_bytes()) / 2);
  for (const Range columns :
       runs_of({0, source.columns()}, divide_up(room_bytes, std::max<Index>(1, column_bytes))))
    measure_columns(context, source, parts, columns, columns.begin == 0 ? also : ThreadVisitor(), moments);
  moments.finite =
      std::ranges::all_of(moments.pooled.variances, [](double value) { return std::isfinite(value); });
  return moments;
}

Gaps find_gaps(const Context& context, const RowSource& source) {
  Gaps own{.missing_by_column = std::vector<Index>(source.columns()),
           .largest = std::vector<double>(source.columns(), -HUGE_VAL)};
  Index sparse_rows = 0;
  std::vector<Index> entries(is_sparse(source) ? source.columns() : 0);
  visit_rows(context, source, [&](const StoredRow& row) {
    note_gaps(own, row);
    if (row.columns == nullptr) return;
    ++sparse_rows;
    for (const std::int32_t column : std::span(row.columns, row.values.size())) ++entries[column];
  });
  for (Index j = 0; j < std::ssize(entries); ++j) {
    if (entries[j] < sparse_rows) own.largest[j] = std::max(own.largest[j], 0.0);
  }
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
