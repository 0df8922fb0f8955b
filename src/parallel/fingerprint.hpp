#pragma once

#include <string>
#include <vector>

#include "base/value.hpp"
#include "parallel/context.hpp"

/// What a run must share with the one that it resumes.
namespace mmdkit {

/// The keys under which a journal keeps the two fingerprints.
inline constexpr const char* options_stage = "fingerprint/options";
inline constexpr const char* inputs_stage = "fingerprint/inputs";

/// A value as a journal keeps it: every leaf, as text.
Bytes fingerprint(const Value& value);

/// Collective, once in a run. If the journal recalls other options, throws a usage error that names the first
/// that differs; otherwise leaves these in the journal.
void require_same_options(const Context& context, const Record& options);
/// The same for the result's `inputs`, as soon as they are loaded.
void require_same_inputs(const Context& context, const Value& inputs);

}  // namespace mmdkit
