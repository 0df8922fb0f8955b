#include "analyses/match/evidence/joint.hpp"

#include <cmath>
#include <map>

#include "analyses/match/pairing/pairing.hpp"
#include "analyses/match/summaries/rounding.hpp"
#include "analyses/twosample/test.hpp"
#include "analyses/twosample/views/choice.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "data/sources/cell_format.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::matching {
namespace {

constexpr Index joint_rows = 2000;
/// The most 0/1 columns for all categories together. Past that, each keeps only its commonest levels.
constexpr Index joint_levels = 4096;

/// Overwrites the numbers with mid-rank / N, and missing cells and strays with the middle of that range.
void to_mid_ranks(std::span<double> numbers) {
  std::vector<std::pair<double, Index>> order;
  for (Index row = 0; row < std::ssize(numbers); ++row) {
    if (std::isfinite(numbers[row])) order.emplace_back(numbers[row], row);
  }
  std::ranges::sort(order);
  std::ranges::fill(numbers, 0.5);
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && order[end].first == order[first].first) ++end;
    const double rank = 0.5 * static_cast<double>(first + 1 + end) / static_cast<double>(order.size());
    for (std::size_t i = first; i < end; ++i) numbers[order[i].second] = rank;
  }
}

/// Overwrites the numbers with rank / N, with ties in random order, and missing cells with the middle.
void to_untied_ranks(std::span<double> numbers, Stream random) {
  std::vector<Index> order = indices({0, std::ssize(numbers)});
  std::erase_if(order, [&](Index row) { return std::isnan(numbers[row]); });
  random.shuffle(std::span(order));
  std::ranges::stable_sort(order, {}, [&](Index row) { return numbers[row]; });
  std::ranges::fill(numbers, 0.5);
  for (std::size_t i = 0; i < order.size(); ++i)
    numbers[order[i]] = (static_cast<double>(i) + 0.5) / static_cast<double>(order.size());
}

JointColumn pool_numbers(const Column& a, const Column& b, const Match& match) {
  JointColumn pooled{{a.numbers.begin(), a.numbers.end()}};
  pooled.ranks.insert(pooled.ranks.end(), b.numbers.begin(), b.numbers.end());
  if (match.units && (match.converted || !is_rejected(match))) {
    for (double& y : std::span(pooled.ranks).last(b.numbers.size()))
      y = (y - match.units->offset) / match.units->factor;
  }
  // Ranking each table by itself hides any difference in this column, so its own test must have found none.
  if (match.units && !is_rejected(match)) {
    // Other units and their rounding would split every tie between the tables, which a narrow kernel sees.
    to_untied_ranks(std::span(pooled.ranks).first(a.numbers.size()), Stream(0, "ties", match.a, 0));
    to_untied_ranks(std::span(pooled.ranks).last(b.numbers.size()), Stream(0, "ties", match.a, 1));
  } else {
    undo_rounding(a.numbers, std::span(pooled.ranks).last(b.numbers.size()));
    to_mid_ranks(pooled.ranks);
  }
  return pooled;
}

/// Numbers the levels of both tables by their names in A.
class LevelCodes {
 public:
  void add_rows(const Column& column, const Recoder& recoder) {
    const auto code_of = [&](const std::string& spelling) {
      const auto [entry, is_new] = codes_.try_emplace(recoder(spelling), std::ssize(spellings_));
      if (is_new) spellings_.push_back(spelling);
      return entry->second;
    };
    std::vector<Index> of_level;
    for (Index level = 0; level < std::ssize(column.levels); ++level)
      of_level.push_back(code_of(column.spelling(level)));
    for (const std::int32_t code : column.codes) rows_.push_back(code < 0 ? -1 : of_level[code]);
    for (const double code : column.numbers)
      rows_.push_back(std::isnan(code) ? -1 : code_of(number_cell(code + 0.0)));
  }

  [[nodiscard]] JointColumn commonest(Index most_levels, std::span<const std::string> left_out) const {
    std::vector<Index> counts(spellings_.size());
    for (const Index code : rows_) {
      if (code >= 0) ++counts[code];
    }
    std::map<std::string, Index> kept = codes_;
    for (const std::string& level : left_out) kept.erase(lower_case(level));
    // Equal counts go by name, which is blind to the tables.
    std::vector<Index> order;
    order.reserve(kept.size());
    for (const auto& [name, code] : kept) order.push_back(code);
    std::ranges::stable_sort(order, std::greater(), [&](Index code) { return counts[code]; });
    order.resize(std::min(std::ssize(order), most_levels));
    std::vector<Index> place(counts.size(), -1);
    for (Index i = 0; i < std::ssize(order); ++i) place[order[i]] = i;
    JointColumn pooled{.levels = items_at(spellings_, order)};
    for (const Index code : rows_) pooled.codes.push_back(code < 0 ? -1 : place[code]);
    return pooled;
  }

 private:
  std::map<std::string, Index> codes_;
  std::vector<std::string> spellings_;
  std::vector<Index> rows_;
};

bool has_levels(const Column& a, const Column& b, const Match& match) {
  return !a.is_numeric() || !b.is_numeric() || !match.recoding.empty();
}

/// The columns side by side. If that keeps two levels of each, the categories give up their rarest levels
/// until the features are few enough for the view `pairs`.
Matrix joint_features(std::span<const JointColumn> columns, Index rows) {
  const auto width_with = [&](Index most_levels) {
    Index width = 0;
    for (const JointColumn& column : columns) width += std::min(column.width(), most_levels);
    return width;
  };
  Index most_levels = joint_levels;
  if (width_with(2) <= twosample::most_paired_features) {
    for (most_levels = twosample::most_paired_features;
         width_with(most_levels) > twosample::most_paired_features;)
      --most_levels;
  }
  Matrix features(rows, width_with(most_levels));
  for (Index row = 0; row < rows; ++row) {
    double* out = features.row(row).data();
    for (const JointColumn& column : columns) {
      for (Index k = 0; k < std::min(column.width(), most_levels); ++k) *out++ = column.value(row, k);
    }
  }
  return features;
}

}  // namespace

JointColumn pool_columns(const Column& a, const Column& b, const Match& match, Index most_levels) {
  if (!has_levels(a, b, match)) return pool_numbers(a, b, match);
  LevelCodes codes;
  codes.add_rows(a, Recoder());
  codes.add_rows(b, Recoder(match.recoding));
  return codes.commonest(most_levels, match.doubtful_levels);
}

ColumnTable joint_sample(const ColumnTable& table, std::uint64_t seed, int side) {
  return take_rows(table, Stream(seed, "joint rows", side).choose(table.rows, joint_rows));
}

std::optional<JointTest> joint_test(const Context& context, const ColumnTable& a, const ColumnTable& b,
                                    std::vector<Match> matches, const PermutationOptions& options) {
  std::erase_if(matches, [&](const Match& match) {
    return a.columns[match.a].type == AttributeType::text && b.columns[match.b].type == AttributeType::text;
  });
  const Index categories = std::ranges::count_if(
      matches, [&](const Match& match) { return has_levels(a.columns[match.a], b.columns[match.b], match); });
  const Index most_levels = std::max<Index>(8, joint_levels / std::max<Index>(categories, 1));
  std::vector<JointColumn> columns(matches.size());
  const auto pool = [&](Index i, int /*thread*/) {
    columns[i] = pool_columns(a.columns[matches[i].a], b.columns[matches[i].b], matches[i], most_levels);
  };
  Matrix features;
  context.comm.all_or_none([&] {
    parallel_for(context.threads, std::ssize(matches), pool);
    features = joint_features(columns, a.rows + b.rows);
  });
  if (features.columns() == 0 || std::min(a.rows, b.rows) < 2) return {};

  const TestResult test = twosample::two_sample_test(context.within("joint/"),
                                                     {matrix_source(std::move(features)), a.rows}, {options});
  return JointTest{test.m,
                   test.n,
                   std::ssize(matches),
                   test.mmd2,
                   test.p_value.value_or(1.0),
                   test.reject.value_or(false)};
}

}  // namespace mmdkit::matching
