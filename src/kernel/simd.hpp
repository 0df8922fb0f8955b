#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "parallel/communicator.hpp"

namespace mmdkit {

/// The instruction sets that this build holds and this CPU runs, best first: of "avx512", "avx2", "neon"
/// and "portable". The first two have a twin, such as "avx2-zen", that trades multiplications for additions.
/// It is right on any CPU, and the better one where the adders are apart from the multipliers.
std::vector<std::string> simd_choices();

/// Collective. Makes every vector loop of the process use the named set, or for "auto" the best one that all
/// ranks have. Ranks must agree, since packed rows travel between them.
void use_simd(const Communicator& comm, std::string_view name);

std::string simd_in_use();
/// Whether the set in use is one of the twins.
bool simd_pairs_features();

/// The instruction set that a CPU with these of Highway's targets would use.
std::string best_simd_among(std::int64_t targets);

}  // namespace mmdkit
