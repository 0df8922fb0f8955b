#pragma once

#include "engine/tile_source.hpp"

namespace mmdkit {

/// Collective. Like pair_table, with the kernel's value for each pair.
Matrix kernel_table(const Context& context, TileSource& tiles, const Kernel& kernel);

}  // namespace mmdkit
