#include "analyses/explain/explain.hpp"

#include "analyses/explain/features.hpp"
#include "analyses/explain/selection.hpp"
#include "analyses/explain/witness.hpp"
#include "analyses/twosample/test.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

TestOptions overall_options(const ExplainOptions& options) {
  return {static_cast<const PermutationOptions&>(options), options.kernel};
}

}  // namespace

void validate(const ExplainOptions& options) {
  validate(overall_options(options));
  if (!options.select) return;
  if (*options.select < 1) throw usage_error("--select is {}; keep one feature or more", *options.select);
  const KernelKind kind = options.kernel.kind;
  if (kind == KernelKind::polynomial || kind == KernelKind::precomputed) {
    throw usage_error(
        "--select needs a kernel of the distances between rows, which the {} kernel is not; use --kernel "
        "gaussian, "
        "laplacian, imq, energy or linear",
        kernel_names[kind]);
  }
}

ExplainResult explain(const Context& context, const TwoSamples& samples, const SourcePointer& points,
                      const ExplainOptions& options) {
  validate(options);
  const SourcePointer& rows = samples.rows;
  if (options.select > rows->columns()) {
    throw usage_error("--select is {}, but the data have {}; ask for no more", *options.select,
                      count_of(rows->columns(), "feature"));
  }
  ExplainResult result{two_sample_test(context, samples, overall_options(options))};
  const Design design(samples);
  const KernelOptions& chosen = options.kernel;
  const Kernel kernel = kernel_of(chosen, result.overall.kernel.bandwidth);

  result.witness =
      witness_values(context, points ? stack_rows({rows, points}) : rows, design, kernel, options.precision);
  result.witness_at.assign(result.witness.begin() + design.rows(), result.witness.end());
  result.witness.resize(design.rows());
  if (chosen.kind != KernelKind::precomputed)
    result.features = test_features(context, *rows, design, options);
  if (options.select) result.selection = select_features(context, rows, design, options, *options.select);
  return result;
}

}  // namespace mmdkit
