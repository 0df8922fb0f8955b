#pragma once

#include "analyses/drift/drift.hpp"
#include "commands/common/parts.hpp"

namespace mmdkit::drift {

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
/// What changed in a column of dates. For one that moved on, it is the two periods.
std::vector<PlainChange> date_changes(const ColumnDrift& column);

Document drift_document(const DriftResult& result, double alpha);

}  // namespace mmdkit::drift
