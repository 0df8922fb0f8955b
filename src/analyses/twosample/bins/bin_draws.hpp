#pragma once

#include "analyses/twosample/sums/measure.hpp"

namespace mmdkit::twosample {

/// The exact estimates, and draws from the kernels' sums over each pair of the request's bins. The tiles are
/// those of the rows in the bins' order. One pass takes up to so many of the scales.
std::unique_ptr<KernelDraws> bin_draws(std::unique_ptr<TileSource> tiles, const MeasureRequest& request,
                                       KernelList list, Index scales_in_pass);

/// Collective. The draws of the request's bins from one table that was had in another way, as BinTable takes
/// it.
NullDraws draws_from_table(const Context& context, const MeasureRequest& request, Matrix sums,
                           std::span<const double> selves, double statistic);

/// Collective. The least memory that this takes beside the tiles, and what each further scale in a pass adds.
Index bin_draws_bytes(const Context& context, const Grid& grid, const DrawsSize& size, Index bins);
Index bin_pairs_bytes(Index bins);

}  // namespace mmdkit::twosample
