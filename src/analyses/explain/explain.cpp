#include "analyses/explain/explain.hpp"

#include "analyses/twosample/test.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/pass.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit::explain {
namespace {

TestOptions overall_options(const ExplainOptions& options) {
  return {static_cast<const PermutationOptions&>(options), options.kernel};
}

/// Selection takes each feature's part out of the squared distances.
bool can_select_with(KernelKind kind) {
  return contrast_kernel({kind}).geometry() == Geometry::squared_distance;
}

Index witness_bytes(const Context& context, const SourceShape& rows) {
  return pass_bytes(context, Grid(rows.rows, rows.columns), {.row_sums = 1}) +
         3 * rows.rows * Index{sizeof(double)};
}

/// Collective. f(z) = mean k(x, z) - mean k(y, z), with the means over the design's units, at each of the
/// rows. Those past the design's own are further points. One pass, in O(N (N + points) d).
std::vector<double> witness_values(const Context& context, const SourcePointer& rows, const Design& design,
                                   const Kernel& kernel, Precision precision) {
  std::vector<double> weights(rows->rows());
  for (Index row = 0; row < design.rows(); ++row)
    weights[row] =
        design.weight_of(row) / static_cast<double>(row < design.m() ? design.m_units() : -design.n_units());
  const PassPlan plan{.key = "witness",
                      .kernels = {{kernel, {{"witness", sum::Weighted{listed_values(weights)}}}}},
                      .with_diagonal = true,
                      .wanted = [&](Range tile_rows, Range tile_columns) {
                        return std::min(tile_rows.begin, tile_columns.begin) < design.rows();
                      }};
  const Context rest = context.holding(rows->held_bytes() + witness_bytes(context, rows->shape()));
  // The centre comes from the samples alone, since the points may lie anywhere.
  const Metric metric =
      make_metric(context, *select_rows(rows, indices({0, design.rows()})), kernel.geometry(), precision);
  return context.comm.concatenate(run_pass(context, *row_tiles(rest, rows, metric), plan).take("witness"));
}

}  // namespace

void validate(const ExplainOptions& options) {
  twosample::validate(overall_options(options));
  if (!options.select) return;
  if (*options.select < 1) throw usage_error("--select is {}; keep one feature or more", *options.select);
  if (options.kernel.distance != Distance::euclidean)
    throw usage_error(
        "--select takes each feature's part out of the Euclidean distance; leave out --distance");
  if (can_select_with(options.kernel.kind)) return;
  std::vector<std::string> able;
  for (std::size_t kind = 0; kind < kernel_count; ++kind) {
    if (can_select_with(static_cast<KernelKind>(kind))) able.emplace_back(kernel_names.words[kind]);
  }
  throw usage_error(
      "--select needs a kernel of the distances between rows, which the {} kernel is not; use --kernel {}",
      kernel_names[options.kernel.kind], prose_list(able, "or"));
}

ExplainResult explain(const Context& context, const TwoSamples& samples, const SourcePointer& points,
                      const ExplainOptions& options) {
  validate(options);
  const SourcePointer& rows = samples.rows;
  if (options.select > rows->columns()) {
    throw usage_error("--select is {}, but the data have {}; ask for no more", *options.select,
                      count_of(rows->columns(), "feature"));
  }
  ExplainResult result{twosample::two_sample_test(context, samples, overall_options(options))};
  const Design design(samples);
  const Kernel kernel = kernel_of(options.kernel, result.overall.kernel.bandwidth);

  result.witness =
      witness_values(context, points ? stack_rows({rows, points}) : rows, design, kernel, options.precision);
  result.witness_at.assign(result.witness.begin() + design.rows(), result.witness.end());
  result.witness.resize(design.rows());
  // A single feature has no angle and no composition.
  ExplainOptions on_a_line = options;
  on_a_line.kernel.distance = Distance::euclidean;
  if (!is_given(kernel.geometry())) {
    FeatureTests tests = test_features(context, rows, design, on_a_line);
    result.features = std::move(tests.effects);
    result.features_are_untestable = tests.are_untestable;
  }
  if (options.select) result.selection = select_features(context, rows, design, options, *options.select);
  return result;
}

MemoryPlan explain_memory(const Context& context, const TwoSamples& samples, const SourcePointer& points,
                          const ExplainOptions& options) {
  const RowSource& rows = *samples.rows;
  const SourceShape all = points ? stack_rows({samples.rows, points})->shape() : rows.shape();
  const Geometry geometry = contrast_kernel(options.kernel).geometry();
  const Index features = is_given(geometry) ? 0 : rows.columns();
  MemoryPlan plan = twosample::test_memory(context, samples, overall_options(options));
  const Index effect_bytes = features * Index{sizeof(FeatureEffect)};
  const Index witness =
      witness_bytes(context, all) + least_tile_bytes(context, all, geometry, options.precision);
  plan.work_bytes = std::max({plan.work_bytes, all.held_bytes - rows.held_bytes() + witness,
                              features > 0 ? feature_test_bytes(context, rows, Design(samples), options) : 0,
                              options.select ? effect_bytes + selection_bytes(context, rows) : 0});
  plan.result_bytes += effect_bytes + 4 * all.rows * Index{sizeof(double)};
  plan.table_cells = 3 * all.rows + 9 * features;
  return plan;
}

}  // namespace mmdkit::explain
