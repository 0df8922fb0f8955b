#include "kernel/simd.hpp"

#include <hwy/highway.h>

#include <atomic>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

constexpr std::int64_t portable_target = HWY_TARGETS & ~(HWY_AVX3 | HWY_AVX2 | HWY_NEON);
static_assert(
    portable_target == HWY_EMU128 || portable_target == HWY_SCALAR,
    "Every compiled target needs a name of its own; see HWY_DISABLED_TARGETS in src/CMakeLists.txt");

std::string name_of(std::int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  if (target == HWY_AVX2) return "avx2";
  return target == portable_target ? "portable" : "neon";
}

/// The targets that this CPU runs, as one bit each. A lower bit is a better target.
std::int64_t targets_of_this_cpu() {
  static const std::int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
  return targets;
}

/// The targets that use_simd has turned off. Asking Highway for them would make it go back to the CPU's best
/// target.
std::atomic<std::int64_t> disabled_targets = 0;

std::int64_t best_of(std::int64_t targets) { return targets & -targets; }

}  // namespace

std::vector<std::string> simd_choices() {
  std::vector<std::string> names;
  for (std::int64_t rest = targets_of_this_cpu(); rest != 0; rest &= rest - 1)
    names.push_back(name_of(best_of(rest)));
  return names;
}

void use_simd(const Communicator& comm, std::string_view name) {
  std::int64_t common = targets_of_this_cpu();
  for (const std::int64_t targets : comm.all_gather(common)) common &= targets;
  std::vector<std::string> names;
  for (; common != 0; common &= common - 1) {
    names.push_back(name_of(best_of(common)));
    if (name != "auto" && name != names.back()) continue;
    disabled_targets = best_of(common) - 1;
    return hwy::DisableTargets(disabled_targets);
  }
  throw usage_error("--simd {} cannot run here; choose from {}", name, quoted_list(names));
}

std::string simd_in_use() { return best_simd_among(targets_of_this_cpu() & ~disabled_targets); }

std::string best_simd_among(std::int64_t targets) { return name_of(best_of(targets & HWY_TARGETS)); }

}  // namespace mmdkit
