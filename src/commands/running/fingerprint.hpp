#pragma once

#include "base/bytes.hpp"
#include "commands/option_set.hpp"
#include "mmdkit/value.hpp"

namespace mmdkit {

// What a run must have in common with the one that it resumes. mmdkit's version is not among it: a later
// release must take up an earlier one's work.

/// A result's `inputs` as a checkpoint keeps them: every leaf, as text.
Bytes inputs_fingerprint(const Value& inputs);
/// A result's `command` and `options` as a checkpoint keeps them.
Bytes options_fingerprint(const Value& command, const Record& options);

/// Gives each option that was not given the value that it had in the stored run, and throws a usage error if
/// another differs. `options` were `defaults` before any was set. Returns the options that it has changed,
/// as they would be typed.
std::vector<std::string> take_stored_options(const Bytes& stored, std::string_view command,
                                             const Record& defaults, OptionSet& options);

/// Whether a stored run's inputs have version 1 of the checksum, as those of releases up to 0.3 do.
bool hashes_zeros(const Bytes& stored_inputs);

/// Both checks throw a usage error that names the first difference. An option that the stored run lacks has
/// its value in `assumed`, and a fact about an input that it lacks is passed over.
void require_same_options(const Bytes& stored, const Bytes& now, const Bytes& assumed);
void require_same_inputs(const Bytes& stored, const Bytes& now);

}  // namespace mmdkit
