#pragma once

#include <optional>
#include <string>

#include "mmdkit/test.hpp"
#include "mmdkit/value.hpp"

namespace mmdkit {

inline constexpr const char* negative_bound_remark =
    "A bound is below zero, which is rare by chance: if the groups were corrected to agree, the verdict that "
    "follows proves nothing.";
inline constexpr const char* narrow_kernel_remark =
    "at this bandwidth even groups with nothing in common would be under it; widen --bandwidth, or sweep";

/// Empty without landmarks.
std::string approximate_share_remark(const PermutationOptions& options);

/// A bound as a percentage, which is never rounded across the margin.
std::string bound_text(double bound, double margin);

/// "about 1,200 samples in all", for so many times those of a test.
std::string needed_text(double times, std::int64_t units, std::string_view noun);

/// The summary's last word: under the margin, over it, or not known. Empty without a margin.
std::string margin_sentence(const std::optional<Equivalence>& verdict, const SampleSizes& sizes,
                            const PermutationOptions& options, bool swept = false);

/// For the methods of a page. Empty without a margin.
std::string margin_method(std::optional<double> margin, double alpha);

/// The result's `equivalent`, `margin_verdict` and `samples_needed`. None without a margin.
Record margin_fields(const std::optional<Equivalence>& verdict, std::int64_t units);

}  // namespace mmdkit
