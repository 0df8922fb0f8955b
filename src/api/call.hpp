#pragma once

#include "mmdkit/resources.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Collective. Does the work of one public function on the caller's resources. If it fails on any rank, all
/// ranks throw the same error.
void run_call(const Resources& resources, const std::function<void(const Context&)>& work);

}  // namespace mmdkit
