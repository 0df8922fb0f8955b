#pragma once

#include "analyses/associate/associate.hpp"
#include "analyses/twosample/sample_map.hpp"
#include "commands/common/parts.hpp"

namespace mmdkit::associate {

/// A finished run of `associate`. The tested terms come before the covariates.
struct Association {
  const Cohort& cohort;
  std::span<const Term> terms;
  const AssociateOptions& options;
  const AssociateResult& result;
  const twosample::SampleMap& map;

  [[nodiscard]] Index tested() const { return std::ssize(result.terms); }
};

Document associate_document(const Association& run);

}  // namespace mmdkit::associate
