#pragma once

#include "analyses/twosample/many/compare.hpp"
#include "commands/common/phrases.hpp"

/// What --margin adds to a document.
namespace mmdkit {

/// Whether the groups are under the margin, if there is one.
inline std::optional<bool> is_equivalent(const std::optional<Equivalence>& verdict) {
  return verdict ? std::optional(verdict->is_under()) : std::nullopt;
}

/// The keys `equivalent`, `margin_verdict` and `samples_needed`, for a test of so many `units`.
Record margin_fields(const Equivalence& verdict, Index units);

/// The keys, and the finding's last sentence: under the margin, over it, separable, or not known. Nothing
/// without a margin.
void add_margin(Document& document, const std::optional<Equivalence>& verdict, const SampleSizes& sizes,
                const PermutationOptions& options, bool swept = false);

/// Notes on the groups that may be pooled, those that may not, and those of which the data cannot tell.
void add_pooling(Document& document, const Cohort& cohort, const twosample::CompareOptions& options,
                 const twosample::CompareResult& result);

}  // namespace mmdkit
