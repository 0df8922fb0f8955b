#pragma once

#include "report/html/page.hpp"
#include "twosample/explain/explain.hpp"

namespace mmdkit::html {

/// The witness function and the features that differ most. Collective, since for a single feature it
/// reads some rows to draw the witness against their values.
Page explain_page(const Context& context, const Cohort& cohort, const ExplainOptions& options,
                  const ExplainResult& result);

}  // namespace mmdkit::html
