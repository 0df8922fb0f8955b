#pragma once

#include <optional>
#include <span>

#include "analyses/twosample/sums/pooled_rows.hpp"

namespace mmdkit::twosample {

/// The seeded sample of rows that separability scores, X first.
std::vector<Index> separability_rows(const Design& design, const SourceShape& shape, std::uint64_t seed);

/// Collective. How well single rows of a seeded sample can be assigned to their groups: the chance that a row
/// of X scores above a row of Y in its stratum, and at least 0.5.
///
/// A row's score is its mean Gaussian kernel value with X less that with Y, over their sum, at the best of
/// the scales. It leaves out the row and its subject. A feature that the `views` single out is a score too.
/// There is no result for a precomputed kernel, or if the sample has no two rows to compare. `known` may have
/// the pairs of the separability_rows.
std::optional<double> separability(const Context& context, const PooledRows& rows, const Design& design,
                                   const KernelOptions& kernel, std::span<const ViewResult> views,
                                   std::uint64_t seed, const std::map<Geometry, KnownPairs>& known = {});

}  // namespace mmdkit::twosample
