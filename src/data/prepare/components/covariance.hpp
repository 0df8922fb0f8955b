#pragma once

#include "data/prepare/components/eigenvectors.hpp"
#include "data/sources/scan.hpp"

namespace mmdkit {

/// Collective. The covariance matrix of the source's columns, over its trace and padded with zeros to a
/// multiple of dense_step. The zeros of the rows cost nothing, since the means are taken off afterwards; so
/// no mean may be very large beside its column's spread. The arguments must outlive the result.
///
/// Up to 5,000 columns it is made in one pass and kept, unless the rows are far fewer. Otherwise each product
/// is a pass.
SymmetricProduct covariance_product(const Context& context, const RowSource& source, const Moments& moments);

}  // namespace mmdkit
