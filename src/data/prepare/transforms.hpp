#pragma once

#include "data/cohort/cohort_request.hpp"
#include "data/prepare/recipe.hpp"
#include "data/sources/scan.hpp"

namespace mmdkit {

/// Collective. Fits a transform to finite values with the given moments, and returns the map that applies it
/// on reading. A value outside its domain becomes NaN or infinite.
///
/// - log2, log1p: of each value.
/// - cpm, cp10k: 1e6 or 1e4 times x / (the sum of its row), for rows without negative values.
/// - rank: 1 to d within each row; tied values share their mean rank.
/// - quantile: the mean over all rows of the value with that rank, interpolated at half ranks.
/// - zscore: (x - mean) / (standard deviation) of each column, or 0 if it is constant. zscore-numbers leaves
/// 0/1 columns as they are.
/// - hellinger: the root of x / (the sum of its row).
/// - thin: keeps each read with the chance t / (the sum of its row), where t is the 2% quantile of those
/// sums.
SourceMap fit_transform(const Context& context, const SourcePointer& source, Transform transform,
                        const Moments& moments, std::uint64_t seed);

/// Collective. The sum of each row's cells that are not missing, or NaN if one of them is no count.
std::vector<double> count_totals(const Context& context, const RowSource& source);

SourceMap raise_to_floor(const Context& context, double floor);

/// Collective. Fills each missing cell with the mean of its column's other cells. `largest` is the largest
/// value of each column, and `missing` the number of its missing cells.
SourcePointer fill_with_means(const Context& context, const SourcePointer& source,
                              const std::vector<double>& largest, const std::vector<Index>& missing);

SourcePointer fill_with_zeros(const Context& context, const SourcePointer& source);

/// Makes the listed values missing.
SourcePointer mark_missing(const Context& context, SourcePointer source, std::vector<double> codes);

}  // namespace mmdkit
