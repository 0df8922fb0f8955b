#include <cmath>

#include "analyses/match/pairing/pairing.hpp"
#include "commands/drift/output.hpp"
#include "data/columns/dates.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {
namespace {

/// With no more digits than show a change of this size, and at least three.
std::string value_text(double value, double change) {
  if (value == std::round(value) && std::abs(value) < 1e15) return with_commas(std::llround(value));
  const double shown =
      change != 0.0 && value != 0.0 ? std::ceil(std::log10(std::abs(value / change))) + 1 : 3;
  const int digits = static_cast<int>(std::clamp(shown, 3.0, 12.0));
  const bool is_whole_to_those_digits =
      std::abs(value) >= std::pow(10.0, digits - 1) && std::abs(value) < 1e15;
  return is_whole_to_those_digits ? with_commas(std::llround(value)) : fmt::format("{:.{}g}", value, digits);
}

/// `scale` is the size below which a change is not worth further digits.
PlainChange numbers_change(std::string what, double a, double b, double scale) {
  const double change = std::max(std::abs(b - a), scale / 100);
  return {std::move(what), value_text(a, change), value_text(b, change)};
}

PlainChange shares_change(std::string what, double a, double b) {
  const auto text = [&](double share) {
    const bool needs_digits = (a != b && share_text(a) == share_text(b)) || (share > 0.0 && share < 1e-5);
    return needs_digits ? fmt::format("{:.4f}%", 100.0 * share) : share_text(share);
  };
  return {std::move(what), text(a), text(b)};
}

double quartile_range(const ColumnSide& side) { return side.percentile(75) - side.percentile(25); }

std::vector<PlainChange> number_changes(const ColumnDrift& column) {
  const ColumnSide& a = column.a;
  const ColumnSide& b = column.b;
  const double spread = std::max(quartile_range(a), quartile_range(b));
  const double shift = std::abs(b.percentile(50) - a.percentile(50));
  const double widening = std::abs(quartile_range(b) - quartile_range(a));
  std::vector<PlainChange> changes{
      numbers_change("median", a.percentile(50), b.percentile(50), spread),
      numbers_change("interquartile range", quartile_range(a), quartile_range(b), spread),
      shares_change("share above " + value_text(column.parting_value, spread / 100), a.above, b.above)};
  // For a plain shift, the median moves by about twice the widest gap, in units of the spread.
  const double telling = spread * std::abs(b.above - a.above) / 2;
  if (std::max(shift, widening) <= telling) {
    std::rotate(changes.begin(), changes.end() - 1, changes.end());
  } else if (widening > 2 * shift) {
    std::swap(changes[0], changes[1]);
  }
  return changes;
}

std::vector<PlainChange> date_changes(const ColumnDrift& column) {
  const ColumnSide& a = column.a;
  const ColumnSide& b = column.b;
  // Within a week, the time of day matters.
  const double days =
      std::max(a.percentile(100), b.percentile(100)) - std::min(a.percentile(0), b.percentile(0));
  const double steps = days < 7 && a.percentile(100) != std::floor(a.percentile(100)) ? 86'400 : 1;
  const auto text = [&](const ColumnSide& side, Index percent) {
    return date_cell(
        std::floor(std::clamp(side.percentile(percent), first_iso_day, last_iso_day) * steps + 1e-6) / steps);
  };
  if (column.status == DriftStatus::moved_on)
    return {{"moved on:", text(a, 0) + " to " + text(a, 100), text(b, 0) + " to " + text(b, 100)}};
  return {{"median", text(a, 50), text(b, 50)},
          numbers_change("interquartile range in days", quartile_range(a), quartile_range(b), days)};
}

/// The level that gained most and the one that lost most, in the order of their sizes.
std::vector<PlainChange> level_changes(const ColumnDrift& column, std::string_view prefix) {
  std::vector<PlainChange> changes;
  for (const LevelChange& level : column.levels) {
    const bool goes_the_other_way = (level.b > level.a) != (column.levels[0].b > column.levels[0].a);
    if (level.a == level.b || (!changes.empty() && !goes_the_other_way)) continue;
    changes.push_back(shares_change(std::string(prefix) + quoted_cell(level.level), level.a, level.b));
    if (changes.size() == 2) break;
  }
  return changes;
}

std::vector<PlainChange> category_changes(const ColumnDrift& column) {
  std::vector<PlainChange> changes;
  for (const auto& [word, own] :
       {std::pair{"new", &column.new_levels}, {"vanished", &column.vanished_levels}}) {
    if (own->count == 0) continue;
    std::vector<std::string> names;
    for (const std::string& level : std::span(own->commonest).first(std::min<Index>(own->count, 3)))
      names.push_back(quoted_cell(level));
    const std::string more = own->count > 3 ? fmt::format(" and {} more,", with_commas(own->count - 3)) : "";
    const bool is_new = own == &column.new_levels;
    changes.push_back(shares_change(fmt::format("{} {}{}", word, join(names, ", "), more),
                                    is_new ? 0.0 : own->share, is_new ? own->share : 0.0));
  }
  std::vector<PlainChange> shifts = level_changes(column, "");
  std::erase_if(shifts, [](const PlainChange& change) { return change.a == "0%" || change.b == "0%"; });
  const double own_share = std::max(column.new_levels.share, column.vanished_levels.share);
  const bool own_lead = column.p_levels < column.p_distribution && !(column.p_distribution < 0.01);
  const bool own_are_largest =
      !column.levels.empty() && own_share >= std::abs(column.levels[0].b - column.levels[0].a);
  changes.insert(own_lead || own_are_largest ? changes.end() : changes.begin(), shifts.begin(), shifts.end());
  return changes;
}

std::vector<PlainChange> value_changes(const ColumnDrift& column) {
  if (column.a.count == 0 || column.b.count == 0) return {};
  if (column.type == AttributeType::number) return number_changes(column);
  if (column.type == AttributeType::date) return date_changes(column);
  if (column.type == AttributeType::category) return category_changes(column);
  std::vector<PlainChange> changes = level_changes(column, "with the word ");
  changes.push_back(numbers_change("median length", column.a.percentile(50), column.b.percentile(50), 0.0));
  return changes;
}

std::string layout_phrase(const DriftResult& result) {
  std::vector<std::string> parts;
  const auto add = [&](Index count, const char* one, const char* many) {
    if (count > 0)
      parts.push_back(fmt::format("{} {}", parts.empty() ? count_of(count, "column") : with_commas(count),
                                  count == 1 ? one : many));
  };
  add(std::ssize(result.only_a), "is gone", "are gone");
  add(std::ssize(result.only_b), "is new", "are new");
  add(std::ssize(result.changed_type), "changed type", "changed type");
  return prose_list(parts);
}

}  // namespace

std::string PlainChange::text() const {
  const bool ends_in_digit = what.back() >= '0' && what.back() <= '9';
  return fmt::format("{}{} {} -> {}", what, ends_in_digit ? ":" : "", a, b);
}

std::vector<PlainChange> plain_changes(const ColumnDrift& column) {
  std::vector<PlainChange> changes = value_changes(column);
  if (column.a.missing == column.b.missing || column.p_missing > 0.05) return changes;
  const bool values_changed =
      std::fmin(column.p_distribution, column.p_levels) <= std::max(column.p_missing, 0.001);
  const bool is_largest = !(column.mmd2 >= column.size());
  const bool leads = !values_changed || is_largest;
  // Beside a change in the missing share, the values' noise would pass for a finding.
  if (leads && std::fmin(column.p_distribution, column.p_levels) > 0.05) changes.clear();
  changes.insert(leads ? changes.begin() : changes.end(),
                 shares_change("missing", column.a.missing, column.b.missing));
  return changes;
}

std::string drift_finding(const DriftResult& result, double alpha) {
  const std::string columns = count_of(std::ssize(result.columns), "column");
  const std::string layout = layout_phrase(result);
  if (const Index drifted = result.drifted()) {
    const ColumnDrift& first = result.columns.front();
    const std::vector<PlainChange> changes = plain_changes(first);
    return fmt::format("{} of {} drifted{} {}{}.{}", with_commas(drifted), columns,
                       drifted == 1 ? ":" : ", most of all", quoted_cell(first.name),
                       changes.empty() ? "" : " (" + changes.front().text() + ")",
                       layout.empty() ? "" : " Besides, " + layout + ".");
  }
  const std::string verdict = result.reject ? fmt::format(
                                                  "The {} differ when taken together, though none does by "
                                                  "itself, as when their relations change.",
                                                  columns)
                              : std::isnan(result.p_value)
                                  ? "No column was tested."
                                  : fmt::format("No drift detected in {} at level {}.", columns, alpha);
  return layout.empty() ? verdict : fmt::format("{}. {}", layout, verdict);
}

std::vector<std::string> drift_notes(const DriftResult& result) {
  std::vector<std::string> notes;
  if (!result.only_a.empty()) notes.push_back(fmt::format("Only in A: {}.", quoted_list(result.only_a)));
  if (!result.only_b.empty()) notes.push_back(fmt::format("Only in B: {}.", quoted_list(result.only_b)));
  if (!result.only_a.empty() && !result.only_b.empty())
    notes.emplace_back("If columns were renamed, `mmdkit match` finds their new names.");
  const auto add_up_to_ten = [&](std::string_view heading, std::vector<std::string> items) {
    if (items.size() > 10) {
      items[10] = fmt::format("and {} more", with_commas(std::ssize(items) - 10));
      items.resize(11);
    }
    if (!items.empty()) notes.push_back(fmt::format("{}: {}.", heading, join(items, "; ")));
  };
  std::vector<std::string> retyped;
  for (const ColumnDrift& column : result.changed_type) {
    retyped.push_back(fmt::format("{} from {} to {}", quoted_cell(column.name),
                                  attribute_type_names[column.a.type], attribute_type_names[column.b.type]));
  }
  add_up_to_ten("Changed type, and so not compared", std::move(retyped));
  std::vector<std::string> periods;
  for (const ColumnDrift& column : result.columns) {
    if (column.status != DriftStatus::moved_on) continue;
    const PlainChange period = date_changes(column).front();
    periods.push_back(fmt::format("{} {} -> {}", quoted_cell(column.name), period.a, period.b));
  }
  add_up_to_ten("Dates that moved on, which is not counted as drift", std::move(periods));
  if (!result.identifiers.empty()) {
    notes.push_back(fmt::format("Left out as identifiers: {}. Giving one a --type brings it back.",
                                quoted_list(result.identifiers)));
  }
  return notes;
}

}  // namespace mmdkit
