#pragma once

#include <functional>
#include <optional>

#include "data/sources/row_source.hpp"
#include "parallel/context.hpp"

// Passes over all values of a source, in a few megabytes of memory. The rows are distributed over the ranks
// unless only the root can read them. No result depends on the layout.

namespace mmdkit {

/// One row as its source stores it: all of its values, or those of some columns if the others are 0.
struct StoredRow {
  Index number = 0;
  Index width = 0;
  std::span<const double> values;
  /// The columns of the values, ascending. It is null if all are there.
  const std::int32_t* columns = nullptr;

  [[nodiscard]] Index column(Index entry) const { return columns == nullptr ? entry : columns[entry]; }
  [[nodiscard]] bool omits_zeros() const { return std::ssize(values) < width; }
  /// It does not depend on how the row is stored. That of a wide row of mostly zeros costs only its entries,
  /// unless it is told to cover the zeros too.
  [[nodiscard]] std::uint64_t checksum(bool covers_zeros = false) const;
};

/// Sees each of this rank's rows once, in order, though not always on the main thread.
using RowVisitor = std::function<void(const StoredRow& row)>;

/// Collective. A sparse source costs its entries, here and in the passes below.
void visit_rows(const Context& context, const RowSource& source, const RowVisitor& visit);

/// Collective. Does what fetch_rows does for many rows and one list on all ranks: it shows its progress and
/// can be cancelled.
Matrix copy_rows(const Context& context, const RowSource& source, RowList rows);

/// The mean and the variance of each column, over some rows.
struct Moments {
  Index rows = 0;
  std::vector<double> means;
  /// A variance has the divisor rows - 1, and is exactly 0 for a constant column.
  std::vector<double> variances;
};

struct PartedMoments {
  Moments pooled;
  std::vector<Moments> parts;
  /// False if a value is missing or infinite, or so large that its square is.
  bool finite = true;
};

/// Sees each of this rank's rows once, in any order. Calls with one number of a thread never overlap.
using ThreadVisitor = std::function<void(const StoredRow& row, int thread)>;

/// Collective. One pass, which `also` may share, or several if the sums of all columns do not fit.
/// `parts` cut the rows into consecutive runs.
PartedMoments measure_moments(const Context& context, const RowSource& source, std::span<const Range> parts,
                              const ThreadVisitor& also = {});

struct EntryPlace {
  Index row = 0;
  Index column = 0;

  /// Places compare in reading order.
  bool operator<(const EntryPlace& other) const {
    return std::tie(row, column) < std::tie(other.row, other.column);
  }

  auto fields() { return std::tie(row, column); }
};

/// The cells that are not finite.
struct Gaps {
  std::optional<EntryPlace> first_missing;
  std::optional<EntryPlace> first_infinite;
  Index infinite_cells = 0;
  std::vector<Index> missing_by_column;
  /// The rows that have a missing value, in ascending order.
  std::vector<Index> rows_with_missing;
  /// The largest finite value of each column, or -infinity if it has none.
  std::vector<double> largest;
  /// The smallest of all finite values, or infinity if there are none.
  double smallest = std::numeric_limits<double>::infinity();

  [[nodiscard]] std::optional<EntryPlace> first() const {
    if (!first_missing || !first_infinite) return first_missing ? first_missing : first_infinite;
    return std::min(*first_missing, *first_infinite);
  }
  [[nodiscard]] Index missing_cells() const {
    return std::reduce(missing_by_column.begin(), missing_by_column.end());
  }

  auto fields() {
    return std::tie(first_missing, first_infinite, infinite_cells, missing_by_column, rows_with_missing,
                    largest, smallest);
  }
};

/// Collective.
Gaps find_gaps(const Context& context, const RowSource& source);

/// Collective. One row, on every rank.
std::vector<double> fetch_row(const Communicator& comm, const RowSource& source, Index row);

}  // namespace mmdkit
