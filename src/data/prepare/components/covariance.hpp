#pragma once

#include "data/prepare/components/eigenvectors.hpp"
#include "data/sources/scan.hpp"

namespace mmdkit {

/// Collective. The leading eigenvectors of the covariance matrix of the source's columns, over its trace and
/// padded with zeros to a multiple of dense_step. The zeros of the rows cost nothing, since the means are
/// taken off afterwards; so no mean may be very large beside its column's spread.
///
/// If the source's shorter side is at most 5,000, the products of that side are made in one pass and kept.
/// Otherwise each product with the covariance matrix is a pass.
Eigenvectors covariance_eigenvectors(const Context& context, const RowSource& source, const Moments& moments,
                                     Index count);

}  // namespace mmdkit
