#include "analyses/drift/column_drift.hpp"

#include <cmath>

#include "analyses/match/summaries/level_column.hpp"
#include "analyses/match/summaries/number_costs.hpp"
#include "analyses/match/summaries/rounding.hpp"
#include "engine/line/line_median.hpp"
#include "engine/line/line_summary.hpp"
#include "inference/distributions.hpp"

namespace mmdkit::drift {
namespace {

/// Text costs a hundred times as much as a number, and a category ten times as much if the levels are many.
constexpr std::size_t most_text_cells = 20'000;
constexpr std::size_t many_levels = 5'000;
constexpr std::size_t most_cells_of_many_levels = 100'000;

void keep_first(CodeLists& codes, std::size_t count) {
  for (std::vector<std::int32_t>& list : codes) list.resize(std::min(list.size(), count));
}

bool is_present(double number) { return !std::isnan(number); }
bool is_present(std::int32_t code) { return code >= 0; }

template <typename T>
std::vector<T> present_cells(std::span<const T> cells, const matching::RowDraws& draws) {
  constexpr std::size_t ahead = 32;
  std::vector<T> present(cells.size());
  std::size_t count = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i + ahead < cells.size()) __builtin_prefetch(&cells[draws.rows[i + ahead]]);
    present[count] = cells[draws.rows[i]];
    count += is_present(present[count]) ? 1 : 0;
  }
  present.resize(count);
  return present;
}

ColumnSide counted_side(const Column& column, Index rows) {
  const auto present = [](auto cell) { return is_present(cell); };
  const Index count =
      std::ranges::count_if(column.numbers, present) + std::ranges::count_if(column.codes, present);
  return {column.type, count, static_cast<double>(rows - count) / static_cast<double>(rows)};
}

/// The unbiased MMD^2 from the biased one and each sample's mean kernel value, for a kernel with k(x, x) = 1.
double unbiased(double biased, double within_a, Index m, double within_b, Index n) {
  return biased - (1.0 - within_a) / static_cast<double>(m - 1) -
         (1.0 - within_b) / static_cast<double>(n - 1);
}

/// Whether most of the later dates lie after nearly all of the earlier ones, and not so far as a placeholder
/// like 1970 or 2099 would.
bool follows(const ColumnSide& earlier, const ColumnSide& later) {
  constexpr double decade = 3653.0;
  const double step = later.percentile(50) - earlier.percentile(99);
  const double period = earlier.percentile(99) - earlier.percentile(1);
  return std::min(earlier.count, later.count) >= 5 && step > 0.0 && step <= decade + 2.0 * period;
}

/// The equality kernel hardly sees a rare level, so one that a table lacks gets Fisher's test, with
/// Bonferroni's correction. Which levels are tested depends on their pooled counts alone.
double own_levels_p_value(const std::vector<PooledLevel>& levels, Index m, Index n, double alpha) {
  const double smaller_fraction = static_cast<double>(std::min(m, n)) / static_cast<double>(m + n);
  Index tested = 0;
  double least = 1.0;
  for (const PooledLevel& level : levels) {
    const auto [x, y] = level.counts;
    const bool could_show = std::pow(smaller_fraction, static_cast<double>(x + y)) <= alpha / 100;
    if (20 * (x + y) > m + n || !could_show) continue;
    ++tested;
    if (x == 0 || y == 0) least = std::min(least, fisher_p_value(x, m, y, n));
  }
  return tested == 0 ? not_a_number : std::min(1.0, least * static_cast<double>(tested));
}

class ColumnComparison {
 public:
  ColumnComparison(const Context& alone, const Column& a, const Column& b,
                   const std::array<matching::RowDraws, 2>& draws, const PermutationOptions& options)
      : alone_(alone), a_(a), b_(b), draws_(draws), options_(options) {}

  ColumnDrift compare(bool leads) && {
    const Index m = std::ssize(draws_[0].rows);
    const Index n = std::ssize(draws_[1].rows);
    found_ = {.name = a_.name, .a = counted_side(a_, m), .b = counted_side(b_, n)};
    // An empty column has no type of its own, and a small sample of many categories looks like text.
    found_.type = found_.a.count == 0 ? b_.type : found_.b.count == 0 ? a_.type : std::min(a_.type, b_.type);
    const bool both_filled = found_.a.count > 0 && found_.b.count > 0;
    if (both_filled && a_.type != b_.type && (a_.is_numeric() || b_.is_numeric())) {
      found_.status = DriftStatus::changed_type;
    } else if (found_.type <= AttributeType::date) {
      compare_numbers(leads);
    } else {
      compare_words();
    }
    if (options_.permutations > 0 && found_.a.count + found_.b.count < m + n)
      found_.p_missing = fisher_p_value(m - found_.a.count, m, n - found_.b.count, n);
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool has_samples() const { return std::min(found_.a.count, found_.b.count) >= 2; }
  [[nodiscard]] bool may_identify() const { return !a_.type_given && found_.type != AttributeType::date; }

  void compare_numbers(bool leads) {
    std::vector<double> x = present_cells<double>(a_.numbers, draws_[0]);
    std::vector<double> y = present_cells<double>(b_.numbers, draws_[1]);
    if (found_.type == AttributeType::number) matching::undo_rounding(x, y);
    std::vector<double> sorted_x = x;
    std::vector<double> sorted_y = y;
    sort_numbers(sorted_x);
    sort_numbers(sorted_y);
    if (may_identify() && numbers_identify(a_.name, sorted_x, sorted_y, leads)) {
      found_.status = DriftStatus::identifier;
      return;
    }
    describe_numbers(sorted_x, sorted_y, found_);
    if (found_.type == AttributeType::date && (follows(found_.a, found_.b) || follows(found_.b, found_.a)))
      found_.status = DriftStatus::moved_on;
    if (!has_samples()) return;

    const double sigma = found_.bandwidth = pooled_median(x, y);
    const PointSet points_x = summarise_sorted(sorted_x, interval_width(sigma));
    const PointSet points_y = summarise_sorted(sorted_y, interval_width(sigma));
    found_.mmd2 = unbiased(line_mmd2(points_x, points_y, sigma), gauss_form(points_x, sigma), found_.a.count,
                           gauss_form(points_y, sigma), found_.b.count);
    if (options_.permutations == 0 || found_.status == DriftStatus::moved_on) return;

    const RowBins bins(found_.a.count, found_.b.count);
    std::vector<matching::NumberColumn> columns(bins.count());
    matching::NumberBlock block{"bins", {sigma}};
    for (Index bin = 0; bin < bins.count(); ++bin) {
      columns[bin] = matching::NumberColumn(bins.cells<double>(bin, x, y), nullptr);
      block.a.push_back(&columns[bin]);
    }
    block.b = block.a;
    found_.p_distribution =
        bins_p_value(bins, matching::number_costs(alone_, block).view(), options_, alone_);
  }

  [[nodiscard]] double pooled_median(std::vector<double> pooled, std::span<const double> y) const {
    pooled.insert(pooled.end(), y.begin(), y.end());
    return std::max(line_median(pooled, options_.seed), matching::least_bandwidth);
  }

  void compare_words() {
    CodeLists codes{present_cells<std::int32_t>(a_.codes, draws_[0]),
                    present_cells<std::int32_t>(b_.codes, draws_[1])};
    if (may_identify() && words_identify(a_, found_.a.count) && words_identify(b_, found_.b.count)) {
      found_.status = DriftStatus::identifier;
      return;
    }
    if (found_.type == AttributeType::text) {
      keep_first(codes, most_text_cells);
      describe_text(a_, b_, codes, found_);
    } else {
      std::vector<PooledLevel> levels = pool_categories(a_, b_);
      if (levels.size() > many_levels) keep_first(codes, most_cells_of_many_levels);
      if (options_.permutations > 0 && has_samples())
        found_.p_levels = own_levels_p_value(levels, found_.a.count, found_.b.count, options_.alpha);
      describe_categories(std::move(levels), found_);
      const bool hardly_overlap = std::min(found_.new_levels.share, found_.vanished_levels.share) > 0.8;
      if (a_.type != b_.type && hardly_overlap) found_.status = DriftStatus::changed_type;
    }
    if (has_samples() && found_.status == DriftStatus::compared) test_words(codes);
  }

  void test_words(const CodeLists& codes) {
    const bool as_text = found_.type == AttributeType::text;
    const Index m = std::ssize(codes[0]);
    const Index n = std::ssize(codes[1]);
    const matching::SparseVector x = matching::mean_vector(matching::bag_of(a_, codes[0], as_text));
    const matching::SparseVector y = matching::mean_vector(matching::bag_of(b_, codes[1], as_text));
    found_.mmd2 = unbiased(matching::squared_distance(x, y), matching::squared_distance(x, {}), m,
                           matching::squared_distance(y, {}), n);
    if (options_.permutations == 0) return;

    const RowBins bins(m, n);
    std::vector<matching::SparseVector> means(bins.count());
    Matrix costs(bins.count(), bins.count());
    for (Index bin = 0; bin < bins.count(); ++bin) {
      const auto cells = bins.cells<const std::int32_t>(bin, codes[0], codes[1]);
      means[bin] = matching::mean_vector(matching::bag_of(bin < bins.in_a ? a_ : b_, cells, as_text));
      for (Index other = 0; other < bin; ++other)
        costs(bin, other) = matching::squared_distance(means[bin], means[other]);
    }
    found_.p_distribution = bins_p_value(bins, costs.view(), options_, alone_);
  }

  const Context& alone_;
  const Column& a_;
  const Column& b_;
  const std::array<matching::RowDraws, 2>& draws_;
  const PermutationOptions& options_;
  ColumnDrift found_;
};

}  // namespace

ColumnDrift compare_column(const Context& alone, const Column& a, const Column& b,
                           const std::array<matching::RowDraws, 2>& draws, bool leads,
                           const PermutationOptions& options) {
  return ColumnComparison(alone, a, b, draws, options).compare(leads);
}

}  // namespace mmdkit::drift
