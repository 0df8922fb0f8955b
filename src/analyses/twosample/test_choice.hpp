#pragma once

#include "analyses/twosample/views/choice.hpp"
#include "base/names.hpp"
#include "inference/design.hpp"

// Which methods, estimators, nulls, kernels and designs go together.

namespace mmdkit::twosample {

inline constexpr Names<Method, 8> method_names{
    {"mmd", "ks", "hotelling", "fr-wolf", "fr-smirnov", "hall-tajvidi", "biau-gyorfi", "parzen"}};
inline constexpr Names<Estimator, 4> estimator_names{{"unbiased", "biased", "paired", "linear"}};
inline constexpr Names<Null, 5> null_names{{"permutation", "normal", "hoeffding", "mcdiarmid", "gamma"}};

/// The options' own, or else what the others imply.
Estimator estimator_of(const TestOptions& options);
Null null_of(const TestOptions& options);

/// Throws a usage error for a view that does not go with the test.
Views views_of(const TestOptions& options);

inline bool uses_kernel(Method method) { return method == Method::mmd || method == Method::parzen; }

/// Throws a usage error, which names the alternative, for a choice that no data could suit.
void check_choice(const TestOptions& options);
/// Throws for a choice that does not suit samples of this design and width, or is past its size limit.
void check_choice(const TestOptions& options, const Design& design, Index features);

}  // namespace mmdkit::twosample
