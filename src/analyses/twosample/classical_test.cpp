#include "analyses/classical/statistics.hpp"
#include "analyses/twosample/test_problem.hpp"
#include "base/random.hpp"
#include "data/sources/scan.hpp"
#include "engine/pass.hpp"
#include "engine/tiles/pair_table.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit::twosample {
namespace {

constexpr std::string_view other_way = "use --method mmd, which can stream the rows";

/// Runs work that every rank does for itself.
LabelStatistic on_every_rank(const Context& context, const std::function<LabelStatistic()>& make) {
  LabelStatistic statistic;
  context.comm.all_or_none([&] { statistic = make(); });
  return statistic;
}

bool rows_are_independent(const Design& design) { return !design.has_strata() && !design.has_subjects(); }

bool needs_distances(Method method, Index rows, Index features) {
  if (method == Method::hotelling) return features >= rows - 1;
  return method != Method::ks && method != Method::biau_gyorfi;
}

/// The rows, up to three working copies of them, and some vectors.
Index classical_row_bytes(Index rows, Index features) {
  return rows * (4 * features + 4) * Index{sizeof(double)};
}

Index classical_pair_bytes(Index rows, Method method) {
  return rows * rows * (method == Method::hotelling ? 32 : method == Method::hall_tajvidi ? 10 : 8);
}

LabelStatistic from_rows(const Context& context, const TestProblem& problem) {
  const Design& design = problem.design;
  context.require(classical_row_bytes(design.rows(), problem.rows->columns()), other_way);
  const Matrix rows = copy_rows(context, *problem.rows, indices({0, design.rows()}));
  return on_every_rank(context, [&] {
    if (problem.options.method == Method::ks) return classical::kolmogorov_smirnov(rows.values());
    if (problem.options.method == Method::hotelling)
      return classical::hotelling(context, rows.view(), rows_are_independent(design));
    return classical::biau_gyorfi(rows.view(), std::min(design.m(), design.rows() - design.m()),
                                  *context.log);
  });
}

LabelStatistic from_distances(const Context& context, const TestProblem& problem) {
  const Design& design = problem.design;
  const Method method = problem.options.method;
  const Index bytes = classical_pair_bytes(design.rows(), method);
  context.require(bytes, other_way);
  const Matrix table =
      pair_table(context, *problem.pooled.tiles(context.holding(bytes), Geometry::squared_distance).tiles);
  classical::Neighbourhood rows{table.view(), indices({0, design.rows()})};
  Stream(problem.options.seed, "ties between distances").shuffle(std::span(rows.precedence));
  return on_every_rank(context, [&] {
    if (method == Method::hotelling) return classical::ridge_hotelling(context, table.view(), design.m());
    if (method == Method::hall_tajvidi) return classical::hall_tajvidi(context, rows);
    if (method == Method::fr_smirnov) return classical::smirnov_on_tree(rows);
    return classical::wolf_runs(rows, rows_are_independent(design) ? design.m() : 0);
  });
}

}  // namespace

TestResult classical_test(const Context& context, const TestProblem& problem) {
  const Design& design = problem.design;
  const TestOptions& options = problem.options;
  const Context rest = context.holding(problem.rows->held_bytes());
  const LabelStatistic statistic = needs_distances(options.method, design.rows(), problem.rows->columns())
                                       ? from_distances(rest, problem)
                                       : from_rows(rest, problem);
  const double observed = statistic.score(observed_sides(design.m(), design.rows()));
  TestResult result{
      design.sizes(problem.rows->columns()),
      {.mmd2 = not_a_number, .mmd2_biased = not_a_number, .statistic = statistic.reported(observed)},
      {.alpha = options.alpha}};
  if (statistic.details) result.details = statistic.details(result.statistic);

  const Labelings labelings(design, options.permutations, options.seed);
  conclude(labelings, score_labelings(context, design, labelings, statistic), *context.log, result);
  if (result.threshold) result.threshold = statistic.reported(*result.threshold);
  for (double& draw : result.null_statistics) draw = statistic.reported(draw);
  return result;
}

Index classical_test_bytes(const Context& context, const SourceShape& rows, Method method) {
  if (!needs_distances(method, rows.rows, rows.columns)) return classical_row_bytes(rows.rows, rows.columns);
  return classical_pair_bytes(rows.rows, method) +
         least_tile_bytes(context, rows, Geometry::squared_distance);
}

}  // namespace mmdkit::twosample
