#include "analyses/match/summaries/number_costs.hpp"

#include <fmt/core.h>

#include <map>

#include "engine/line/line_summary.hpp"
#include "parallel/rounds.hpp"
#include "parallel/tasks.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::matching {
namespace {

using Row = std::vector<double>;

/// Collective. The summaries of the columns; a null column gets an empty one.
std::vector<PointSet> summarise_all(const Context& context, const std::vector<NumberColumn*>& columns,
                                    double width) {
  const Range own = context.comm.part(std::ssize(columns));
  std::vector<PointSet> summaries(own.size());
  context.comm.all_or_none([&] {
    LocalWork progress(context, "columns summarised", own.size());
    parallel_for(context.threads, own.size(), [&](Index i, int thread) {
      if (thread == 0) progress.update(i);
      if (NumberColumn* column = columns[own.begin + i]) summaries[i] = column->summarise(width);
    });
  });
  return context.comm.concatenate(std::move(summaries));
}

/// The pairs whose bandwidths call for one width of intervals: for each column of A, its partners in B.
using Octave = std::map<Index, std::vector<std::int32_t>>;

/// Replaces the pairs' bandwidths by their costs. Only one octave's summaries are held at a time, since a
/// narrow one can be as large as its column.
void fill_octave(const Context& context, const NumberBlock& block, double width, const Octave& octave,
                 Matrix& costs) {
  std::vector<Index> rows;
  std::vector<NumberColumn*> used_a;
  std::vector<NumberColumn*> used_b(block.b.size());
  for (const auto& [i, partners] : octave) {
    rows.push_back(i);
    used_a.push_back(block.a[i]);
    for (const Index j : partners) used_b[j] = block.b[j];
  }
  const std::vector<PointSet> a = summarise_all(context, used_a, width);
  const std::vector<PointSet> b = summarise_all(context, used_b, width);
  const Tasks tasks{.key = fmt::format("{} (costs at bandwidths near {:.2g})", block.name, 0.6 * width),
                    .count = std::ssize(rows),
                    .are_alike = true};
  const std::vector<Row> found = distribute_tasks<Row>(context, tasks, [&](Index task, const Context&) {
    Row row;
    for (const Index j : octave.at(rows[task])) row.push_back(line_mmd2(a[task], b[j], costs(rows[task], j)));
    return row;
  });
  for (Index task = 0; task < tasks.count; ++task) {
    // In a dry run, a shorter row may stand in.
    std::size_t k = 0;
    for (const Index j : octave.at(rows[task])) costs(rows[task], j) = found[task][k++ % found[task].size()];
  }
}

/// Collective. Sets each row i of the matrix to row_of(i).
void fill_rows(const Context& context, const std::string& name, Matrix& matrix,
               const std::function<Row(Index)>& row_of) {
  const std::vector<Row> rows =
      distribute_tasks<Row>(context, {.key = name, .count = matrix.rows(), .are_alike = true},
                            [&](Index i, const Context&) { return row_of(i); });
  for (Index i = 0; i < matrix.rows(); ++i) std::ranges::copy(rows[i], matrix.row(i).begin());
}

void fill_at_own_bandwidths(const Context& context, const NumberBlock& block, Matrix& costs) {
  fill_rows(context, block.name + " (finding bandwidths)", costs, [&](Index i) {
    Row row(costs.columns());
    for (Index j = 0; j < costs.columns(); ++j) row[j] = block.bandwidth(*block.a[i], *block.b[j]);
    return row;
  });
  std::map<double, Octave> octaves;
  for (Index i = 0; i < costs.rows(); ++i) {
    for (std::int32_t j = 0; j < costs.columns(); ++j) octaves[interval_width(costs(i, j))][i].push_back(j);
  }
  for (const auto& [width, octave] : octaves) fill_octave(context, block, width, octave, costs);
}

/// The points of many summaries, which mostly are the same nodes.
struct PooledPoints {
  std::vector<double> positions;
  /// For each summary, where its points are among `positions`.
  std::vector<std::vector<Index>> places;

  PooledPoints(const std::vector<PointSet>& summaries, int threads) : places(summaries.size()) {
    for (const PointSet& points : summaries)
      positions.insert(positions.end(), points.positions().begin(), points.positions().end());
    sort_numbers(positions);
    positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
    parallel_for(threads, std::ssize(summaries), [&](Index j, int) {
      for (const double position : summaries[j].positions())
        places[j].push_back(std::ranges::lower_bound(positions, position) - positions.begin());
    });
  }
};

/// With one bandwidth for all, a column's kernel sums are taken once at the points of all its partners, and a
/// pair costs one short dot product.
void fill_at_one_bandwidth(const Context& context, const NumberBlock& block, double sigma, Matrix& costs) {
  const std::vector<PointSet> a = summarise_all(context, block.a, interval_width(sigma));
  const std::vector<PointSet> b =
      block.b == block.a ? a : summarise_all(context, block.b, interval_width(sigma));
  const PooledPoints pooled(b, context.threads);
  Row within_b(b.size());
  parallel_for(context.threads, std::ssize(b),
               [&](Index j, int) { within_b[j] = line_product(b[j], b[j], sigma); });

  fill_rows(context, block.name, costs, [&](Index i) {
    Row sums(pooled.positions.size());
    gauss_sums(a[i], sigma, pooled.positions, sums);
    const double within_a = line_product(a[i], a[i], sigma);
    Row row(b.size());
    for (Index j = 0; j < costs.columns(); ++j) {
      double across = 0.0;
      for (Index k = 0; k < b[j].size(); ++k) across += b[j].weights()[k] * sums[pooled.places[j][k]];
      row[j] = std::max(within_a + within_b[j] - 2.0 * across, 0.0);
    }
    return row;
  });
}

}  // namespace

Matrix number_costs(const Context& context, const NumberBlock& block) {
  Matrix costs;
  context.comm.all_or_none([&] { costs = Matrix(std::ssize(block.a), std::ssize(block.b)); });
  if (block.a.empty() || block.b.empty()) return costs;
  if (block.bandwidth.given) {
    fill_at_one_bandwidth(context, block, *block.bandwidth.given, costs);
  } else {
    fill_at_own_bandwidths(context, block, costs);
  }
  return costs;
}

}  // namespace mmdkit::matching
