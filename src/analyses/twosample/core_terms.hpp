#pragma once

#include <span>
#include <vector>

#include "data/sources/row_source.hpp"
#include "kernel/kernel.hpp"
#include "parallel/context.hpp"

namespace mmdkit::twosample {

/// Two rows of X and two of Y.
struct Quadruple {
  Index x = 0;
  Index other_x = 0;
  Index y = 0;
  Index other_y = 0;
};

/// Collective. k(x, x') + k(y, y') - k(x, y') - k(x', y) for each quadruple, on all ranks. It reads just
/// their rows, a block at a time, and takes O(d) for each.
std::vector<double> core_terms(const Context& context, const RowSource& rows, const Kernel& kernel,
                               std::span<const Quadruple> quadruples);

}  // namespace mmdkit::twosample
