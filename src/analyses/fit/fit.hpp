#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "data/cohort/cohort.hpp"
#include "mmdkit/test.hpp"
#include "parallel/context.hpp"

namespace mmdkit::fit {

enum class ModelKind { normal, laplace, exponential, poisson, mixture };
inline constexpr Names<ModelKind, 5> model_names{{"normal", "laplace", "exponential", "poisson", "mixture"}};

/// `permutations` counts the draws of the parametric bootstrap.
struct FitOptions : PermutationOptions {
  ModelKind model = ModelKind::normal;
  /// The number of components of the Gaussian mixture.
  Index components = 2;
  /// The kernel must be Gaussian, under which every model's mean embedding has a closed form.
  KernelOptions kernel;
};

/// A parameter has one value, or in a mixture one for each component, in the order of their means.
struct FittedParameter {
  std::string name;
  std::vector<double> values;
  /// The standard deviations over the bootstrap, which hold if the model does. Empty without it.
  std::vector<double> standard_errors;
};

/// The data beside the model, over a range that leaves out far outliers.
struct FitPicture {
  /// The histogram has one more edge than heights. Heights are densities among all rows.
  std::vector<double> edges;
  std::vector<double> heights;
  Index rows_outside = 0;
  /// The model's density at some positions; for counts, its probabilities at whole numbers.
  std::vector<double> positions;
  std::vector<double> densities;
};

/// The verdict is that of the goodness-of-fit test, with mmd2_biased as its statistic.
struct FitResult : Verdict {
  Index rows = 0;
  KernelUsed kernel;
  std::vector<FittedParameter> parameters;
  double mmd2 = 0.0;
  /// The squared distance between the rows and the model, which is what the fit minimises.
  double mmd2_biased = 0.0;
  bool converged = false;
  std::optional<double> threshold;
  std::vector<double> null_statistics;
  FitPicture picture;
};

/// Throws a usage error for options that make no fit. It reads no data, so call it first.
void validate(const FitOptions& options);

/// Minimum-MMD estimation (Briol et al. 2019) from a cohort of one feature. A fit costs one sort of the
/// rows, and the bootstrap repeats all of it, the median bandwidth included.
FitResult fit_model(const Context& context, const Cohort& cohort, const FitOptions& options);
MemoryPlan fit_memory(const Cohort& cohort, const FitOptions& options);

}  // namespace mmdkit::fit
