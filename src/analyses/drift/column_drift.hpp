#pragma once

#include "analyses/drift/drift.hpp"
#include "analyses/match/summaries/number_column.hpp"
#include "base/matrix.hpp"

// The comparison of one column, and its steps.

namespace mmdkit::drift {

/// Compares one column of two tables, on one thread. `draws` puts their rows in random order. `leads` says
/// that it is the first of several columns.
ColumnDrift compare_column(const Context& alone, const Column& a, const Column& b,
                           const std::array<matching::RowDraws, 2>& draws, bool leads,
                           const PermutationOptions& options);

// Columns that name the rows, and so differ between any two batches (identifiers.cpp).

/// Whether whole numbers are identifiers: they are many and have a name like customer_id, or count the rows.
/// `leads` says that this is the first of several columns, where a short count is enough.
bool numbers_identify(const std::string& name, std::span<const double> sorted_a,
                      std::span<const double> sorted_b, bool leads);

/// Whether spaceless words are identifiers: many under a name like customer_id, or near unique with digits.
bool words_identify(const Column& column, Index cells);

// The change in plain terms (describe.cpp).

/// Sets both sides' percentiles and moments, and where they part most. Either sample may be empty.
void describe_numbers(std::span<const double> sorted_a, std::span<const double> sorted_b,
                      ColumnDrift& column);

/// A level, and how many cells of each table hold it.
struct PooledLevel {
  std::string name;
  std::array<Index, 2> counts{};
};

std::vector<PooledLevel> pool_categories(const Column& a, const Column& b);

/// Sets the levels that changed most, and those that only one table has.
void describe_categories(std::vector<PooledLevel> levels, ColumnDrift& column);

/// The codes of some cells of each table's column, none of which is missing.
using CodeLists = std::array<std::vector<std::int32_t>, 2>;

/// Describes the lengths of the listed cells, and the words whose proportions changed most.
void describe_text(const Column& a, const Column& b, const CodeLists& codes, ColumnDrift& column);

// The test of the distribution (bin_test.cpp).

/// Two samples in random order, cut into at most 128 bins of one size. Under the null hypothesis the bins are
/// as exchangeable as the rows, so permuting them keeps the level, at a cost that does not grow with the
/// rows. Up to 128 rows, each is a bin. Beyond that, the larger sample gives at most seven times the other's
/// rows.
struct RowBins {
  RowBins(Index m, Index n);

  [[nodiscard]] Index count() const { return in_a + in_b; }
  /// The cells of a bin. A's bins are numbered first.
  template <typename T>
  [[nodiscard]] std::span<T> cells(Index bin, std::span<T> a, std::span<T> b) const {
    return bin < in_a ? a.subspan(bin * size, size) : b.subspan((bin - in_a) * size, size);
  }

  Index size = 1;
  Index in_a = 0;
  Index in_b = 0;
};

/// Permuting stops once this many draws reach the statistic. The p-value is then good to about a seventh.
inline constexpr Index enough_reached = 50;

/// The permutation p-value of the unbiased MMD^2, from the biased MMD^2 between every two bins, of which it
/// reads those below the diagonal. It is NaN unless each sample has two bins.
double bins_p_value(const RowBins& bins, MatrixView costs, const PermutationOptions& options,
                    const Context& alone);

}  // namespace mmdkit::drift
