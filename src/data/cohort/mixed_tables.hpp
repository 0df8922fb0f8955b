#pragma once

#include "data/cohort/inspection.hpp"

namespace mmdkit {

/// `drift`, where the usual suggestion would pass over columns of words or dates, or fill in missing cells.
/// Not for samples that have subjects, which `drift` would take for independent.
std::optional<Suggestion> suggest_drift(std::span<const Inspection> inputs, const Suggestion& usual);

}  // namespace mmdkit
