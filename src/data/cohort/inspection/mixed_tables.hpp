#pragma once

#include "data/cohort/inspection/inspection.hpp"

namespace mmdkit {

/// Suggests `drift` where the usual suggestion would pass over columns of words or dates, or fill in missing
/// cells. It is not suggested for samples that have subjects, which `drift` would take for independent.
std::optional<Suggestion> suggest_drift(std::span<const Inspection> inputs, const Suggestion& usual);

}  // namespace mmdkit
