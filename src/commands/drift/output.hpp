#pragma once

#include "analyses/drift/drift.hpp"
#include "commands/common/page_parts.hpp"
#include "render/draft.hpp"

namespace mmdkit {

/// One thing about a column, before and after: "median", "37", "42".
struct PlainChange {
  std::string what;
  std::string a;
  std::string b;

  /// "median 37 -> 42"
  [[nodiscard]] std::string text() const;
};

/// What changed in a column, the most telling thing first.
std::vector<PlainChange> plain_changes(const ColumnDrift& column);

/// One sentence: how many columns drifted, and the largest change.
std::string drift_finding(const DriftResult& result, double alpha);

/// Sentences on the columns that only one table has, changed type, moved on or were left out.
std::vector<std::string> drift_notes(const DriftResult& result);

/// The summary, result keys and table of `mmdkit drift`.
Draft drift_report(const DriftResult& result, double alpha);

namespace html {

Page drift_page(const DriftResult& result, double alpha);

}  // namespace html
}  // namespace mmdkit
