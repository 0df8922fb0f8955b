#pragma once

#include "analyses/drift/drift.hpp"
#include "analyses/match/evidence/bin_test.hpp"

// The comparison of one column, and its steps.

namespace mmdkit::drift {

/// What a comparison needs of one table's column, which must outlive it.
struct ColumnSample {
  ColumnSample() = default;
  /// `order` lists all rows of the table in random order.
  ColumnSample(const ColumnTable& table, Index position, std::span<const Index> order);

  const Column* column = nullptr;
  ColumnSide side;
  /// The cells that are neither missing nor strays, in random order; and those numbers again, ascending.
  std::vector<double> numbers;
  std::vector<std::int32_t> codes;
  std::vector<double> sorted;
  std::vector<Index> level_counts;
  /// Whether the cells look like keys, which name the rows and so differ between any two batches.
  bool are_keys = false;
};

/// Permuting stops once this many draws reach the statistic. The p-value is then good to about a seventh.
inline constexpr Index enough_reached = 50;

/// Compares one column of two tables, on one thread.
ColumnDrift compare_column(const ColumnSample& a, ColumnSample b, const matching::PairDraws& draws);

/// Calls visit(value, in_a, in_b) for each distinct value of two ascending samples, with its positions in
/// each.
template <typename Visit>
void for_each_value(std::span<const double> a, std::span<const double> b, const Visit& visit) {
  for (Index i = 0, j = 0; i < std::ssize(a) || j < std::ssize(b);) {
    const double value = std::min(i < std::ssize(a) ? a[i] : HUGE_VAL, j < std::ssize(b) ? b[j] : HUGE_VAL);
    const auto [first_i, first_j] = std::pair(i, j);
    while (i < std::ssize(a) && a[i] == value) ++i;
    while (j < std::ssize(b) && b[j] == value) ++j;
    visit(value, Range{first_i, i}, Range{first_j, j});
  }
}

// Keys (identifiers.cpp).

/// Whether the cells are many under a name like customer_id, or count the rows, or are nearly unique words
/// with digits. `leads` says that this is the first of several columns, where a short count is enough.
bool look_like_keys(const ColumnSample& sample, bool leads);
/// Whether a column is one of keys. If A plainly has keys, B's need not look like any, since they may be
/// broken.
bool is_identifier(const ColumnSample& a, const ColumnSample& b);

// The change in plain terms (describe.cpp).

/// Sets a side's percentiles and moments.
void describe_side(std::span<const double> sorted, ColumnSide& side);
/// Sets where two samples part most.
void find_parting(std::span<const double> sorted_a, std::span<const double> sorted_b, ColumnDrift& column);

/// A level, and how many cells of each table hold it.
struct PooledLevel {
  std::string name;
  std::array<Index, 2> counts{};
};

std::vector<PooledLevel> pool_categories(const ColumnSample& a, const ColumnSample& b);

/// Sets the levels that changed most, and those that only one table has.
void describe_categories(std::vector<PooledLevel> levels, ColumnDrift& column);

/// Describes the lengths of the listed cells, and the words whose proportions changed most.
void describe_text(const Column& a, const Column& b, const matching::CodeLists& codes, ColumnDrift& column);

// The search for oddities (oddities.cpp).

/// Tests families of kinds of cell, each kind by Fisher's exact test, with Bonferroni's correction within a
/// family and over the families. Which kinds are tested depends on their pooled counts alone.
class OdditySearch {
 public:
  OdditySearch(const ColumnSample& a, const ColumnSample& b, double alpha);

  /// Each value that recurs, and the extremes beyond a ladder of ranks at each end.
  void add_numbers();
  void add_levels(std::span<const PooledLevel> levels);
  void add_far_dates();
  void add_repeated_keys();
  /// Adds the strays, and sets the column's `oddity` and `p_levels`.
  void finish(ColumnDrift& column);

 private:
  struct Family {
    Index tests = 0;
    Oddity best;
    /// What B has gained, as a proportion of its cells, in all the kinds that grew far beyond chance.
    double growth = 0.0;
  };

  /// Tests x of m cells against y of n. Returns whether they are the family's best so far.
  static bool test(Family& family, Oddity::Kind kind, Index x, Index m, Index y, Index n);
  [[nodiscard]] bool is_placeholder(const Family& values) const;
  void describe_extremes(Oddity& extremes) const;

  const ColumnSample& a_;
  const ColumnSample& b_;
  Index m_;
  Index n_;
  /// Fewer cells than these could all lie in the smaller table by chance.
  Index fewest_;
  std::vector<Family> families_;
};

}  // namespace mmdkit::drift
