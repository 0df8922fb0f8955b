#pragma once

#include "analyses/drift/drift.hpp"
#include "commands/common/parts.hpp"

namespace mmdkit::drift {

/// The kinds of change, under the words of the key `cause`.
enum class Cause { values, missing, placeholder, extremes, units, levels, strays, dates, keys };
inline constexpr Names<Cause, 9> cause_names{
    {"values", "missing", "placeholder", "extremes", "units", "levels", "strays", "dates", "keys"}};

/// One thing about a column, before and after: "median", "37", "42".
struct PlainChange {
  std::string what;
  std::string a;
  std::string b;
  Cause cause = Cause::values;

  /// "median 37 -> 42"
  [[nodiscard]] std::string text() const;
};

/// What changed in a column, the most telling thing first.
std::vector<PlainChange> plain_changes(const ColumnDrift& column);
/// All of those in one line, and the word for the first one's cause.
std::string change_text(const ColumnDrift& column);
Value cause_of(const ColumnDrift& column);
/// What changed in a column of dates. For one that moved on, it is the two periods.
std::vector<PlainChange> date_changes(const ColumnDrift& column);

/// `"age" and "plan" = "Gold"`
std::string relation_name(const Relation& relation);
/// "correlation 0.44 -> 0.01"
std::string relation_change(const Relation& relation);

/// One sentence on what changed in one comparison, leaving its segments aside.
std::string drift_finding(const DriftResult& result, double alpha);

/// Adds the tables of the batches and the segments, and that of the changes in all of them. With several
/// batches the finding and the overall test become theirs, and `shown` is the one that the rest describes.
void add_parts(Document& document, std::span<const DriftResult> batches, const DriftResult& shown,
               const DriftOptions& options);

std::vector<Figure> drift_figures(std::span<const DriftResult> batches, const DriftResult& shown);

/// The document describes the first batch that changed, or else the last.
Document drift_document(std::span<const DriftResult> batches, const DriftOptions& options);

}  // namespace mmdkit::drift
