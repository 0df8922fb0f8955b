#pragma once

#include "base/bytes.hpp"
#include "mmdkit/value.hpp"

namespace mmdkit {

// What a run must share with the one that it resumes. mmdkit's version is not among it: a later release must
// take up an earlier one's work.

/// A result's `inputs` as a checkpoint keeps them: every leaf, as text.
Bytes inputs_fingerprint(const Value& inputs);
/// The same for its `command` and its `options`.
Bytes options_fingerprint(const Value& command, const Record& options);

/// Each throws a usage error that names the first difference. An option that the stored run lacks counts as
/// its default, and a fact about an input that it lacks is passed over.
void require_same_options(const Bytes& stored, const Bytes& now, const Bytes& defaults);
void require_same_inputs(const Bytes& stored, const Bytes& now);

}  // namespace mmdkit
