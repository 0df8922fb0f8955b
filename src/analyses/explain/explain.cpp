#include "analyses/explain/explain.hpp"

#include "analyses/twosample/many/driver.hpp"
#include "analyses/twosample/test.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/tiles/pair_table.hpp"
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

/// The rows of each of the cohort's parts, or one list of all rows if it has none. X comes first in each.
std::vector<twosample::Subset> rows_of_parts(const Cohort& cohort) {
  std::vector<twosample::Subset> parts(std::max<std::size_t>(1, cohort.parts.levels.size()));
  for (Index row = 0; row < cohort.rows(); ++row) {
    twosample::Subset& part = parts[cohort.parts.empty() ? 0 : cohort.parts.codes[row]];
    part.rows.push_back(row);
    if (cohort.groups.codes[row] == 0) ++part.m;
  }
  return parts;
}

TwoSamples samples_of(const Cohort& cohort, const twosample::Subset& part, const ExplainOptions& options) {
  TwoSamples samples = two_samples(cohort);
  if (cohort.parts.empty()) return samples;
  samples.rows = select_samples(cohort.values, part.rows, kernel_of(options.kernel).geometry());
  samples.m = part.m;
  for (Factor* factor : {&samples.strata, &samples.subjects})
    factor->codes = items_at(factor->codes, part.rows);
  return samples;
}

/// Why a part cannot be explained. Where there are no parts, the test itself throws that as an error.
std::string obstacle_of(const TwoSamples& samples, const ExplainOptions& options) {
  const Design design(samples);
  const std::optional<std::string> obstacle = design.obstacle(samples.x_name, samples.y_name);
  return obstacle ? *obstacle : twosample::faster_test_obstacle(design, options).value_or("");
}

/// Collective. Completes one explanation, and returns the scores of its rows.
std::vector<WitnessScore> explain_part(const Context& context, const TwoSamples& samples,
                                       const ExplainOptions& options, Explanation& found) {
  static_cast<TestResult&>(found.overall) =
      twosample::two_sample_test(context, samples, overall_options(options));
  found.overall.row_sums_x = found.overall.row_sums_y = {};
  const Kernel kernel = kernel_of(options.kernel, found.overall.kernel.bandwidth);
  std::vector<WitnessScore> scores = score_samples(context, samples, kernel, options);
  // A single feature has no angle and no composition.
  ExplainOptions on_a_line = options;
  on_a_line.kernel.distance = Distance::euclidean;
  const Context rest = context.holding(std::ssize(scores) * Index{sizeof(WitnessScore)});
  if (!is_given(kernel.geometry()))
    found.features = test_features(rest, samples.rows, Design(samples), on_a_line);
  return scores;
}

/// With parts, each row has its score, its place in a list, and copies of its stratum and subject.
constexpr Index part_bytes_per_row = sizeof(WitnessScore) + 5 * sizeof(Index);

/// What one part leaves for the output, beside the scores of its rows.
Index explanation_bytes(const Cohort& cohort, const ExplainOptions& options) {
  return (cohort.is_gram ? 0 : cohort.values->columns()) * Index{sizeof(FeatureEffect)} +
         twosample::TestOutcome::bytes(options.permutations, most_scales + 4);
}

/// Collective. Explains each part that allows it, and corrects their overall tests together.
void explain_each(const Context& context, const Cohort& cohort, const ExplainOptions& options,
                  ExplainResult& result) {
  const std::vector<twosample::Subset> parts = rows_of_parts(cohort);
  result.witness.resize(cohort.rows());
  result.parts.resize(parts.size());
  std::vector<twosample::TestOutcome*> tested;
  for (Index part = 0; part < std::ssize(parts); ++part) {
    const TwoSamples samples = samples_of(cohort, parts[part], options);
    Explanation& found = result.parts[part];
    found.part = part;
    found.overall.m = samples.m;
    found.overall.n = samples.rows->rows() - samples.m;
    found.overall.obstacle = obstacle_of(samples, options);
    if (!found.overall.obstacle.empty()) continue;
    Context own =
        context.within(fmt::format("part {}/", part))
            .holding(part * explanation_bytes(cohort, options) + cohort.rows() * part_bytes_per_row);
    own.log = std::make_shared<Log>(context.log->for_part(std::ssize(parts) - part));
    for (const Design design(samples); const std::string& doubt : design.doubts())
      context.log->warn(fmt::format("in \"{}\", {}", cohort.parts.levels[part], doubt));
    const std::vector<WitnessScore> scores = explain_part(own, samples, options, found);
    for (std::size_t i = 0; i < scores.size(); ++i) result.witness[parts[part].rows[i]] = scores[i];
    if (found.overall.p_value) tested.push_back(&found.overall);
  }
  if (std::ranges::none_of(result.parts,
                           [](const Explanation& one) { return one.overall.obstacle.empty(); })) {
    throw input_error("the groups can be compared in no level of \"{}\"; in \"{}\", {}", cohort.parts.column,
                      cohort.parts.levels.front(), result.parts.front().overall.obstacle);
  }
  twosample::adjust_outcomes(tested, options.adjust == FeatureAdjust::bh ? Adjust::bh : Adjust::holm,
                             options.alpha);
  result.reject = twosample::any_rejects(tested);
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

ExplainResult explain(const Context& context, const Cohort& cohort, const ExplainOptions& options) {
  validate(options);
  if (options.select > cohort.values->columns()) {
    throw usage_error("--select is {}, but the data have {}; ask for no more", *options.select,
                      count_of(cohort.values->columns(), "feature"));
  }
  ExplainResult result;
  if (!cohort.parts.empty()) {
    explain_each(context, cohort, options, result);
    return result;
  }
  const TwoSamples samples = two_samples(cohort);
  Explanation& found = result.parts.emplace_back();
  result.witness = explain_part(context, samples, options, found);
  result.reject = found.overall.reject;
  const Context rest = context.holding(cohort.rows() * Index{sizeof(WitnessScore)});
  if (cohort.points) {
    result.witness_at =
        witness_at(rest, samples, cohort.points->values,
                   kernel_of(options.kernel, found.overall.kernel.bandwidth), options.precision);
  }
  if (options.select)
    result.selection = select_features(rest, samples.rows, Design(samples), options, *options.select);
  return result;
}

MemoryPlan explain_memory(const Context& context, const Cohort& cohort, const ExplainOptions& options) {
  const std::vector<twosample::Subset> parts = rows_of_parts(cohort);
  MemoryPlan plan;
  for (const twosample::Subset& part : parts) {
    const TwoSamples samples = samples_of(cohort, part, options);
    if (!cohort.parts.empty() && !obstacle_of(samples, options).empty()) continue;
    const MemoryPlan test = twosample::test_memory(context, samples, overall_options(options));
    if (test.work_bytes > plan.work_bytes) plan = test;
  }
  plan.input_bytes = cohort.values->held_bytes();
  plan.work_bytes += (std::ssize(parts) + 1) * explanation_bytes(cohort, options);
  return plan;
}

}  // namespace mmdkit::explain
