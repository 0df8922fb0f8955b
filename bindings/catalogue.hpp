#pragma once

#include "mmdkit/value.hpp"
#include "spelling.hpp"

namespace mmdkit::bindings {

/// All that a package needs to declare its functions and write their help, in its own spelling.
///
/// A record for each command: `name`, `purpose`, `description`, `examples` (`purpose`, `call`) and `options`.
/// Each of those has `keyword`, `help`, `default`, `choices`, `is_flag`, and `takes_data` if data in memory
/// may stand for its file.
Value catalogue(const Language& language);

}  // namespace mmdkit::bindings
