#include "analyses/drift/column_drift.hpp"

#include <cmath>

#include "analyses/match/summaries/number_costs.hpp"
#include "analyses/match/summaries/rounding.hpp"
#include "engine/line/line_median.hpp"
#include "engine/line/line_summary.hpp"
#include "inference/distributions.hpp"
#include "kernel/sums/line_sums.hpp"

namespace mmdkit::drift {
namespace {

using matching::CodeLists;

/// A category costs ten times as much as a number if the levels are many.
constexpr std::size_t many_levels = 5'000;
constexpr std::size_t most_cells_of_many_levels = 100'000;

/// Beyond this, each bin has enough numbers for a short summary of its own.
constexpr Index most_numbers_on_shared_points = 16'384;

CodeLists first_codes(const ColumnSample& a, const ColumnSample& b, std::size_t count) {
  const auto first = [count](std::span<const std::int32_t> codes) {
    return codes.first(std::min(codes.size(), count));
  };
  return {first(a.codes), first(b.codes)};
}

bool is_present(double number) { return std::isfinite(number); }
bool is_present(std::int32_t code) { return code >= 0; }

template <typename T>
std::vector<T> present_cells(std::span<const T> cells, std::span<const Index> order) {
  constexpr std::size_t ahead = 32;
  std::vector<T> present(cells.size());
  std::size_t count = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i + ahead < cells.size()) __builtin_prefetch(&cells[order[i + ahead]]);
    present[count] = cells[order[i]];
    count += is_present(present[count]) ? 1 : 0;
  }
  present.resize(count);
  return present;
}

/// The unbiased MMD^2 from the biased one and each sample's mean kernel value, for a kernel with k(x, x) = 1.
double unbiased(double biased, double within_a, Index m, double within_b, Index n) {
  return biased - (1.0 - within_a) / static_cast<double>(m - 1) -
         (1.0 - within_b) / static_cast<double>(n - 1);
}

/// Whether most of the later dates lie after nearly all of the earlier ones, as events do. Dates of birth
/// span too many years for that, and a placeholder like 1970 or 2099 lies too far off.
bool follows(const ColumnSide& earlier, const ColumnSide& later) {
  constexpr double decade = 3653.0;
  const double step = later.percentile(50) - earlier.percentile(99);
  const auto period = [](const ColumnSide& side) { return side.percentile(95) - side.percentile(5); };
  return std::min(earlier.count, later.count) >= 5 && step > 0.0 && step <= decade &&
         std::min(period(earlier), period(later)) <= decade;
}

class ColumnComparison {
 public:
  ColumnComparison(const ColumnSample& a, const ColumnSample& b, const matching::PairDraws& draws)
      : a_(a),
        b_(b),
        draws_(draws),
        oddities_(a, b, draws.options.alpha),
        found_{.name = a.column->name, .a = a.side, .b = b.side} {}

  ColumnDrift compare() && {
    const ColumnSide& a = a_.side;
    const ColumnSide& b = b_.side;
    // An empty column has no type of its own, and a small sample of many categories looks like text.
    found_.type = a.count == 0 ? b.type : b.count == 0 ? a.type : std::min(a.type, b.type);
    if (a.count > 0 && b.count > 0 && a.type != b.type && found_.type <= AttributeType::date) {
      found_.status = DriftStatus::changed_type;
    } else if (is_identifier(a_, b_)) {
      found_.status = DriftStatus::identifier;
      for (ColumnSide* side : {&found_.a, &found_.b})
        *side = {side->type, side->count, side->missing, side->strays};
      oddities_.add_repeated_keys();
    } else if (found_.type <= AttributeType::date) {
      compare_numbers();
    } else {
      compare_words();
    }
    if (draws_.options.permutations == 0) return std::move(found_);
    oddities_.finish(found_);
    const auto rows = [](const Column& column) {
      return std::max(std::ssize(column.numbers), std::ssize(column.codes));
    };
    const auto [m, n] = std::pair(rows(*a_.column), rows(*b_.column));
    if (a.missing + b.missing > 0.0)
      found_.p_missing = fisher_p_value(m - a.count - a.strays, m, n - b.count - b.strays, n);
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool has_samples() const { return std::min(found_.a.count, found_.b.count) >= 2; }

  void compare_numbers() {
    find_parting(a_.sorted, b_.sorted, found_);
    if (!has_samples()) return;
    const matching::RowBins bins(found_.a.count, found_.b.count);
    // The bins sort their cells, so they get copies of those that can take part.
    const Index most = bins.size * (bins.count() + 1);
    std::vector<double> x(a_.numbers.begin(), a_.numbers.begin() + std::min(found_.a.count, most));
    std::vector<double> y(b_.numbers.begin(), b_.numbers.begin() + std::min(found_.b.count, most));
    const double sigma = found_.bandwidth = pooled_median(x, y);
    const PointSet points_x = summarise_sorted(a_.sorted, interval_width(sigma));
    const PointSet points_y = summarise_sorted(b_.sorted, interval_width(sigma));
    found_.mmd2 = unbiased(line_mmd2(points_x, points_y, sigma), gauss_form(points_x, sigma), found_.a.count,
                           gauss_form(points_y, sigma), found_.b.count);
    if (found_.type == AttributeType::date && (follows(found_.a, found_.b) || follows(found_.b, found_.a))) {
      found_.status = DriftStatus::moved_on;
      return oddities_.add_far_dates();
    }
    if (draws_.options.permutations == 0) return;

    oddities_.add_numbers();
    if (std::ssize(x) + std::ssize(y) <= most_numbers_on_shared_points)
      return test_bins(bins, matching::costs_on_shared_points(bins, x, y, sigma).view());
    std::vector<matching::NumberColumn> columns(bins.count());
    matching::NumberBlock block{"bins", {sigma}};
    for (Index bin = 0; bin < bins.count(); ++bin) {
      columns[bin] = matching::NumberColumn(bins.cells<double>(bin, x, y), nullptr);
      block.a.push_back(&columns[bin]);
    }
    block.b = block.a;
    test_bins(bins, matching::number_costs(draws_.alone, block).view());
  }

  void test_bins(const matching::RowBins& bins, MatrixView costs) {
    found_.p_distribution = matching::bins_p_value(bins, costs, draws_).value_or(not_a_number);
  }

  [[nodiscard]] double pooled_median(std::vector<double> pooled, std::span<const double> y) const {
    pooled.insert(pooled.end(), y.begin(), y.end());
    return std::max(line_median(pooled, draws_.options.seed), matching::least_bandwidth);
  }

  void compare_words() {
    std::size_t most_cells = matching::most_text_cells;
    if (found_.type == AttributeType::text) {
      describe_text(*a_.column, *b_.column, first_codes(a_, b_, most_cells), found_);
    } else {
      std::vector<PooledLevel> levels = pool_categories(a_, b_);
      most_cells = levels.size() > many_levels ? most_cells_of_many_levels : SIZE_MAX;
      oddities_.add_levels(levels);
      describe_categories(std::move(levels), found_);
      const bool hardly_overlap = std::min(found_.new_levels.share, found_.vanished_levels.share) > 0.8;
      if (found_.a.type != found_.b.type && hardly_overlap) found_.status = DriftStatus::changed_type;
    }
    if (has_samples() && found_.status == DriftStatus::compared) test_words(first_codes(a_, b_, most_cells));
  }

  void test_words(const CodeLists& codes) {
    const matching::BinnedCells cells(*a_.column, *b_.column, codes, found_.type == AttributeType::text,
                                      draws_.alone);
    const double within = cells.within_a + cells.within_b;
    found_.mmd2 = unbiased(within - 2.0 * cells.across, cells.within_a, std::ssize(codes[0]), cells.within_b,
                           std::ssize(codes[1]));
    found_.reach = std::min(1.0, within);
    test_bins(cells.bins, cells.costs.view());
  }

  const ColumnSample& a_;
  const ColumnSample& b_;
  const matching::PairDraws& draws_;
  OdditySearch oddities_;
  ColumnDrift found_;
};

}  // namespace

ColumnSample::ColumnSample(const ColumnTable& table, Index position, std::span<const Index> order)
    : column(&table.columns[position]),
      numbers(present_cells<double>(column->numbers, order)),
      codes(present_cells<std::int32_t>(column->codes, order)),
      sorted(numbers),
      level_counts(column->level_counts()) {
  const Index count = std::ssize(numbers) + std::ssize(codes);
  const Index strays = std::ranges::count(column->numbers, HUGE_VAL);
  side = {column->type, count,
          static_cast<double>(table.rows - count - strays) / static_cast<double>(table.rows), strays,
          column->unit};
  sort_numbers(sorted);
  describe_side(sorted, side);
  are_keys = look_like_keys(*this, /*leads=*/position == 0 && table.columns.size() > 1);
}

ColumnDrift compare_column(const ColumnSample& a, ColumnSample b, const matching::PairDraws& draws) {
  if (a.side.type == AttributeType::number && b.side.type == AttributeType::number &&
      matching::undo_rounding(a.numbers, b.numbers)) {
    b.sorted = b.numbers;
    sort_numbers(b.sorted);
    describe_side(b.sorted, b.side);
  }
  return ColumnComparison(a, b, draws).compare();
}

}  // namespace mmdkit::drift
