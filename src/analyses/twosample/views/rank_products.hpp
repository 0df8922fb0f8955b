#pragma once

#include <array>

#include "inference/design.hpp"
#include "parallel/context.hpp"

namespace mmdkit::twosample {

/// Collective. A table with a column for each two features a <= b: the product of their centred ranks.
///
/// A value's rank is one of 256 classes, set by a seeded sample of the rows. It is centred within its stratum
/// if that sample has enough of those. The design must outlive the table.
SourcePointer rank_products(const Context& context, const SourcePointer& rows, const Design& design,
                            std::uint64_t seed);

/// The two features behind a column of that table.
std::array<Index, 2> features_of_product(Index column, Index features);

/// The memory that the table takes, at most.
Index rank_products_bytes(Index rows, Index features);

}  // namespace mmdkit::twosample
