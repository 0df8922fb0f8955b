#pragma once

#include "base/log.hpp"
#include "data/cohort/pool.hpp"

namespace mmdkit {

/// Sets the pool's features to those that all inputs share, in the order of the first input.
///
/// Inputs that name their features are aligned by name, exactly or else regardless of letter case and of
/// which punctuation they hold. A name that one of them repeats is left out, unless all list the same names
/// in the same order. Otherwise they are aligned by position, and must be of one width.
void align_features(Log& log, Pool& pool);

/// Keeps the features that `names` lists, in the order that they had. `file` is for messages.
void keep_listed_features(Log& log, Pool& pool, const std::string& file, std::span<const std::string> names);

}  // namespace mmdkit
