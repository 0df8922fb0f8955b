#pragma once

#include "base/bytes.hpp"
#include "mmdkit/report.hpp"

namespace mmdkit::bindings {

/// A whole report as bytes. Users keep them in pickles and RDS files, so the format has a version.
Bytes pack_report(const Report& report);

/// Throws an input error for bytes that are damaged, or from a later release.
Report unpack_report(std::span<const std::byte> bytes);

}  // namespace mmdkit::bindings
