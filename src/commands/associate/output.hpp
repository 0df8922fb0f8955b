#pragma once

#include "analyses/associate/associate.hpp"
#include "analyses/twosample/sample_map.hpp"
#include "commands/common/page_parts.hpp"

namespace mmdkit {

/// A finished run.
struct Association {
  const Cohort& cohort;
  std::span<const Term> terms;
  const AssociateOptions& options;
  const AssociateResult& result;

  [[nodiscard]] Index tested() const { return std::ssize(result.terms); }
  [[nodiscard]] const char* unit() const { return cohort.subjects.empty() ? "sample" : "subject"; }
};

/// "category of 4 levels", "number, as a spline"
std::string term_reading(const Association& run, const Term& term);
/// What a tested term accounts for, given the rest.
std::string term_finding(const Association& run, Index term);
/// On confounding and on spread: what a reader must know so as not to misread the findings.
std::vector<std::string> association_remarks(const Association& run);
/// The header, a row for each tested term, and one for the residual.
std::vector<std::vector<std::string>> term_rows(const Association& run);

Report associate_report(const Association& run);

namespace html {

/// The shares, and the map coloured by each term.
Page associate_page(const Association& run, const SampleMap& map);

}  // namespace html
}  // namespace mmdkit
