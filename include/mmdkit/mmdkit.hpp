#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mmdkit/error.hpp"
#include "mmdkit/kmm.hpp"
#include "mmdkit/match.hpp"
#include "mmdkit/resources.hpp"
#include "mmdkit/samples.hpp"
#include "mmdkit/test.hpp"

// The library's entry points. Each gives the numbers of the command of its name, and throws mmdkit::Error for
// options or samples that it cannot use.

namespace mmdkit {

/// A result together with the doubts about it, which a report of it should mention.
template <typename Result>
struct WithWarnings : Result {
  std::vector<std::string> warnings;
  /// What was chosen unasked, in the lines of the command's summary.
  std::vector<std::string> choices;
};

/// Do x and y come from one distribution?
[[nodiscard]] WithWarnings<TestResult> test(const Samples& x, const Samples& y,
                                            const TestOptions& options = {}, const Resources& resources = {});

/// Tests x against y over many bandwidths, with one valid p-value.
[[nodiscard]] WithWarnings<SweepResult> sweep(const Samples& x, const Samples& y,
                                              const SweepOptions& options = {},
                                              const Resources& resources = {});

/// Which columns of a and b correspond? They may differ in width, and NaN is a missing cell.
[[nodiscard]] WithWarnings<MatchResult> match(const Samples& a, const Samples& b,
                                              const MatchOptions& options = {},
                                              const Resources& resources = {});

/// Weights for the rows of `train` that make it resemble `test`.
[[nodiscard]] WithWarnings<KmmResult> kmm(const Samples& train, const Samples& test,
                                          const KmmOptions& options = {}, const Resources& resources = {});

}  // namespace mmdkit
