#include "analyses/match/evidence/joint.hpp"

#include <cmath>
#include <map>

#include "analyses/match/pairing/conversion.hpp"
#include "analyses/match/summaries/rounding.hpp"
#include "analyses/twosample/test.hpp"
#include "base/random.hpp"
#include "data/sources/cell_format.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::matching {
namespace {

constexpr Index joint_rows = 2000;
/// The most 0/1 columns for all categories together. Past that, each keeps only its commonest levels.
constexpr Index joint_levels = 4096;

/// Overwrites the numbers with mid-rank / N, and missing cells with the middle of that range.
void to_mid_ranks(std::span<double> numbers) {
  std::vector<std::pair<double, Index>> order;
  for (Index row = 0; row < std::ssize(numbers); ++row) {
    if (!std::isnan(numbers[row])) order.emplace_back(numbers[row], row);
  }
  std::ranges::sort(order);
  std::ranges::fill(numbers, 0.5);
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && order[end].first == order[first].first) ++end;
    const double rank = 0.5 * static_cast<double>(first + 1 + end) / static_cast<double>(order.size());
    for (std::size_t i = first; i < end; ++i) numbers[order[i].second] = rank;
  }
}

/// One matched pair over the pooled rows: ranks, or the codes of `width` levels.
struct JointColumn {
  std::vector<double> ranks;
  std::vector<Index> codes;
  Index width = 1;
};

JointColumn pool_numbers(const Column& a, const Column& b, bool rescaled) {
  JointColumn pooled{{a.numbers.begin(), a.numbers.end()}};
  pooled.ranks.insert(pooled.ranks.end(), b.numbers.begin(), b.numbers.end());
  if (rescaled) {
    // Estimated units would split every tie between the tables, so each is ranked by itself.
    to_mid_ranks(std::span(pooled.ranks).first(a.numbers.size()));
    to_mid_ranks(std::span(pooled.ranks).last(b.numbers.size()));
  } else {
    undo_rounding(a.numbers, std::span(pooled.ranks).last(b.numbers.size()));
    to_mid_ranks(pooled.ranks);
  }
  return pooled;
}

/// Adds each row's level under its name in A, or nothing for a missing cell.
void append_levels(const Column& column, const Recoder& recoder, std::vector<std::string>& cells) {
  for (const double code : column.numbers) cells.push_back(recoder(number_cell(code + 0.0)));
  for (const std::int32_t code : column.codes) cells.push_back(code < 0 ? "" : recoder(column.levels[code]));
}

JointColumn pool_levels(const Column& a, const Column& b, const Recoder& recoder, Index most_levels) {
  std::vector<std::string> cells;
  append_levels(a, Recoder(), cells);
  append_levels(b, recoder, cells);
  std::map<std::string_view, Index> counts;
  for (const std::string& cell : cells) {
    if (!cell.empty()) ++counts[cell];
  }
  // Equal counts go by name, which is blind to the tables.
  std::vector<std::pair<std::string_view, Index>> commonest(counts.begin(), counts.end());
  std::ranges::stable_sort(commonest, std::greater(), &std::pair<std::string_view, Index>::second);
  JointColumn pooled{.width = std::min(std::ssize(commonest), most_levels)};
  std::map<std::string_view, Index> code_of;
  for (Index i = 0; i < std::ssize(commonest); ++i) code_of[commonest[i].first] = i < pooled.width ? i : -1;
  for (const std::string& cell : cells) pooled.codes.push_back(cell.empty() ? -1 : code_of[cell]);
  return pooled;
}

Matrix joint_features(std::span<const JointColumn> columns, Index rows) {
  Index width = 0;
  for (const JointColumn& column : columns) width += column.width;
  Matrix features(rows, width);
  for (Index row = 0; row < rows; ++row) {
    double* out = features.row(row).data();
    for (const JointColumn& column : columns) {
      for (Index k = 0; k < column.width; ++k)
        *out++ = column.codes.empty() ? column.ranks[row] : static_cast<double>(column.codes[row] == k);
    }
  }
  return features;
}

}  // namespace

ColumnTable joint_sample(const ColumnTable& table, std::uint64_t seed, int side) {
  return take_rows(table, Stream(seed, "joint rows", side).choose(table.rows, joint_rows));
}

std::optional<JointTest> joint_test(const Context& context, const ColumnTable& a, const ColumnTable& b,
                                    std::vector<Match> matches, const PermutationOptions& options) {
  std::erase_if(matches, [&](const Match& match) {
    return a.columns[match.a].type == AttributeType::text && b.columns[match.b].type == AttributeType::text;
  });
  const auto has_levels = [&](const Match& match) {
    return !a.columns[match.a].is_numeric() || !b.columns[match.b].is_numeric();
  };
  const Index categories = std::ranges::count_if(matches, has_levels);
  const Index most_levels = std::max<Index>(8, joint_levels / std::max<Index>(categories, 1));
  std::vector<JointColumn> columns(matches.size());
  const auto pool = [&](Index i, int /*thread*/) {
    const Column& x = a.columns[matches[i].a];
    const Column& y = b.columns[matches[i].b];
    columns[i] = has_levels(matches[i]) ? pool_levels(x, y, Recoder(matches[i].recoding), most_levels)
                                        : pool_numbers(x, y, matches[i].units.has_value());
  };
  Matrix features;
  context.comm.all_or_none([&] {
    parallel_for(context.threads, std::ssize(matches), pool);
    features = joint_features(columns, a.rows + b.rows);
  });
  if (features.columns() == 0 || std::min(a.rows, b.rows) < 2) return {};

  const TestResult test = twosample::two_sample_test(context, {matrix_source(std::move(features)), a.rows},
                                                     twosample::one_kernel_test(options));
  return JointTest{test.m,
                   test.n,
                   std::ssize(matches),
                   test.mmd2,
                   test.p_value.value_or(1.0),
                   test.reject.value_or(false)};
}

Index joint_bytes(const Context& context, const ColumnTable& a, const ColumnTable& b,
                  const PermutationOptions& options) {
  const Index a_rows = std::min(a.rows, joint_rows);
  const Index b_rows = std::min(b.rows, joint_rows);
  Index levels = 0;
  Index categories = 0;
  for (const Column& column : a.columns) {
    if (column.is_numeric()) continue;
    ++categories;
    levels += std::min(2 * std::ssize(column.levels), a_rows + b_rows);
  }
  const Index columns = std::min(std::ssize(a.columns), std::ssize(b.columns));
  const SourceShape features{a_rows + b_rows,
                             1 + columns + std::min(levels, std::max(joint_levels, 8 * categories))};
  // The samples, their pooled columns, and those as features.
  const Index values = a_rows * std::ssize(a.columns) + b_rows * std::ssize(b.columns) +
                       features.rows * (columns + features.columns);
  return values * Index{sizeof(double)} +
         twosample::test_bytes(context, {features, false}, twosample::one_kernel_test(options));
}

}  // namespace mmdkit::matching
