#pragma once

#include "analyses/twosample/sums/measure.hpp"
#include "analyses/twosample/views/choice.hpp"
#include "inference/combining.hpp"

// The default test: several views under one set of labelings, with one exact p-value.
namespace mmdkit::twosample {

/// A view's weight in a labeling's score. Each scale counts as a view.
inline double view_weight(ViewKind view) { return view == ViewKind::kernel ? 2.0 : 1.0; }

/// Completes the views' results from their tallies, drops those that have no weight, and puts the strongest
/// first: by their p-values, and then by how rare their observed statistics are.
std::vector<ViewResult> ranked_views(std::vector<ViewResult> views, std::span<const Tally> tallies,
                                     const Combination& combination);

/// Collective. The measurements of `draws`, of which the last is that of the view `kernel` and also has the
/// scores and all views. `rows` are in the design's order.
std::vector<Measurement> measure_views(const Context& context, KernelDraws& draws, const SourcePointer& rows,
                                       const MeasureRequest& request, const Views& views, Index scales,
                                       std::uint64_t seed);

/// Collective. The least memory that this takes beside the draws of the kernels, for so many rows or bins.
Index views_bytes(const Context& context, const SourceShape& rows, const Views& views, Index units,
                  Index labelings);

}  // namespace mmdkit::twosample
