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

/// AMD's Zen cores add beside their multiply-adds from the third generation on.
bool has_separate_adders() {
#if HWY_ARCH_X86
  __builtin_cpu_init();
  return __builtin_cpu_is("amd") && !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h");
#else
  return false;
#endif
}

std::int64_t best_of(std::int64_t targets) { return targets & -targets; }

struct InstructionSet {
  std::int64_t target = 0;
  bool pairs_features = false;

  [[nodiscard]] std::string name() const { return name_of(target) + (pairs_features ? "-zen" : ""); }
};

/// The best comes first.
std::vector<InstructionSet> sets_among(std::int64_t targets, bool prefers_pairs) {
  std::vector<InstructionSet> sets;
  for (; targets != 0; targets &= targets - 1) {
    const std::int64_t target = best_of(targets);
    const bool has_twin = target == HWY_AVX3 || target == HWY_AVX2;
    // The pairs need all 16 registers of AVX2. Clang spills some, and is then a quarter slower than without.
    const bool pairs = has_twin && prefers_pairs && (target == HWY_AVX3 || HWY_COMPILER_CLANG == 0);
    sets.push_back({target, pairs});
    if (has_twin) sets.push_back({target, !pairs});
  }
  return sets;
}

/// Asking Highway for its target would make it go back to the CPU's best one, so the choice is kept here.
std::atomic<std::int64_t> chosen_target = 0;
std::atomic<bool> chosen_pairs = false;

InstructionSet set_in_use() {
  if (chosen_target != 0) return {chosen_target, chosen_pairs};
  return sets_among(targets_of_this_cpu(), has_separate_adders()).front();
}

}  // namespace

std::vector<std::string> simd_choices() {
  std::vector<std::string> names;
  for (const InstructionSet& set : sets_among(targets_of_this_cpu(), has_separate_adders()))
    names.push_back(set.name());
  return names;
}

void use_simd(const Communicator& comm, std::string_view name) {
  std::int64_t common = targets_of_this_cpu();
  for (const std::int64_t targets : comm.all_gather(common)) common &= targets;
  const bool all_prefer_pairs = comm.sum(Index{has_separate_adders() ? 1 : 0}) == comm.size();
  std::vector<std::string> names;
  for (const InstructionSet& set : sets_among(common, all_prefer_pairs)) {
    names.push_back(set.name());
    if (name != "auto" && name != names.back()) continue;
    chosen_pairs = set.pairs_features;
    chosen_target = set.target;
    return hwy::DisableTargets(set.target - 1);
  }
  throw usage_error("--simd {} cannot run here; choose from {}", name, quoted_list(names));
}

std::string simd_in_use() { return set_in_use().name(); }

bool simd_pairs_features() { return set_in_use().pairs_features; }

std::string best_simd_among(std::int64_t targets) { return name_of(best_of(targets & HWY_TARGETS)); }

}  // namespace mmdkit
