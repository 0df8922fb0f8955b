#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "inference/design.hpp"
#include "parallel/context.hpp"

namespace mmdkit::twosample {

/// The test's options are those of the method "mmd". The others take the kernel, level and permutations.
struct StudyOptions : TestOptions {
  /// Rows a side, or with subjects subjects. When there is none, 25 or as many as the groups allow.
  std::vector<Index> sizes;
  Index repeats = 100;
  /// Some of study_method_names().
  std::vector<std::string> methods{"mmd"};
};

/// The methods, and then the estimators and nulls, each of which stands for the MMD test that uses it.
std::vector<std::string> study_method_names();

/// The test that one of those names stands for.
TestOptions options_of(const StudyOptions& study, const std::string& name);

struct RejectionRate {
  double share = 0.0;
  /// Clopper and Pearson's 95% interval. That of the power allows for the overlap of the subsamples.
  std::array<double, 2> interval{};
  /// One for each repetition.
  std::vector<double> p_values;
};

struct MethodRates {
  std::string method;
  Index size = 0;
  /// With both samples from one source, which gives the level; and with one from each, which gives the power.
  RejectionRate same;
  RejectionRate different;
};

struct StudyResult : SampleSizes {
  /// In ascending order.
  std::vector<Index> sizes;
  /// The groups, 0 for X and 1 for Y, that take turns as the one source at the largest size. Empty if neither
  /// has twice so many units, so that the two together serve.
  std::vector<Index> same_sources;
  /// Each method at the first size, then at the next.
  std::vector<MethodRates> methods;
};

/// Throws a usage error for options that make no study. It reads no data, so call it first.
void validate(const StudyOptions& options);

/// The level and power of tests on random subsamples. All methods see the same subsamples and labelings.
StudyResult study(const Context& context, const TwoSamples& samples, const StudyOptions& options);
MemoryPlan study_memory(const Context& context, const TwoSamples& samples, const StudyOptions& options);

}  // namespace mmdkit::twosample
