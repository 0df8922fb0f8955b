#include "kernel/simd.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "kernel/algebra/dense.hpp"

namespace mmdkit {
namespace {

std::string in_use_with(std::int64_t targets) { return best_simd_among(targets | HWY_EMU128 | HWY_SCALAR); }

TEST(Simd, ACpuWithoutVectorsIsPortable) { EXPECT_EQ(in_use_with(0), "portable"); }

#if HWY_ARCH_X86_64
TEST(Simd, EveryX86CpuIsNamedAfterItsWidestVectors) {
  // Highway gives lower bits to better targets, and keeps those below AVX3 for its successors, such as Zen 4.
  std::int64_t targets = 0;
  for (int bit = HWY_HIGHEST_TARGET_BIT_X86; bit >= 0; --bit) {
    const std::int64_t best = std::int64_t{1} << bit;
    targets |= best;
    EXPECT_EQ(in_use_with(targets), best <= HWY_AVX3   ? "avx512"
                                    : best == HWY_AVX2 ? "avx2"
                                                       : "portable")
        << bit;
  }
}
#endif

TEST(Simd, AskingWhatIsInUseLeavesItInUse) {
  for (const std::string& name : simd_choices()) {
    use_simd({}, name);
    // The count grows with the width of the vectors.
    const Index operations = run_multiply_adds(1);
    EXPECT_EQ(simd_in_use(), name);
    EXPECT_EQ(run_multiply_adds(1), operations) << name;
  }
  use_simd({}, "auto");
}

TEST(Simd, ForcingPortableLeavesNoVectorTarget) {
  use_simd({}, "portable");
  const std::int64_t left = hwy::SupportedTargets();
  use_simd({}, "auto");
  EXPECT_EQ(left & ~(HWY_EMU128 | HWY_SCALAR), 0);
}

}  // namespace
}  // namespace mmdkit
