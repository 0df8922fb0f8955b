#pragma once

#include <gtest/gtest.h>

#include "kernel/simd.hpp"

namespace mmdkit {

/// Its tests run once on every instruction set that this CPU has.
class OnEachTarget : public testing::TestWithParam<std::string> {
  void SetUp() override { use_simd({}, GetParam()); }
  void TearDown() override { use_simd({}, "auto"); }
};

}  // namespace mmdkit
