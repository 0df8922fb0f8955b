#pragma once

#include "data/sources/row_source.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Collective. All values of the source, with one of its columns in each row, on every rank.
Matrix read_transposed(const Context& context, const RowSource& source);

}  // namespace mmdkit
