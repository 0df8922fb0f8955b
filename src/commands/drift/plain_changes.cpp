#include <cmath>

#include "commands/drift/document.hpp"
#include "data/columns/dates.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit::drift {
namespace {

/// The value is written with no more digits than show a change of this size, and at least three.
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

PlainChange fractions_change(std::string what, double a, double b, Cause cause = Cause::values) {
  const auto text = [&](double fraction) {
    const bool needs_digits =
        (a != b && share_text(a) == share_text(b)) || (fraction > 0.0 && fraction < 1e-5);
    return needs_digits ? fmt::format("{:.4f}%", 100.0 * fraction) : share_text(fraction);
  };
  return {std::move(what), text(a), text(b), cause};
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
      fractions_change("share above " + value_text(column.parting_value, spread / 100), a.above, b.above)};
  // For a plain shift, the median moves by about twice the widest gap, in units of the spread.
  const double telling = spread * std::abs(b.above - a.above) / 2;
  if (std::max(shift, widening) <= telling) {
    std::rotate(changes.begin(), changes.end() - 1, changes.end());
  } else if (widening > 2 * shift) {
    std::swap(changes[0], changes[1]);
  }
  return changes;
}

/// The level that gained most and the one that lost most, in the order of their sizes.
std::vector<PlainChange> level_changes(const ColumnDrift& column, std::string_view prefix) {
  std::vector<PlainChange> changes;
  for (const LevelChange& level : column.levels) {
    const bool goes_the_other_way = (level.b > level.a) != (column.levels[0].b > column.levels[0].a);
    if (level.a == level.b || (!changes.empty() && !goes_the_other_way)) continue;
    changes.push_back(fractions_change(std::string(prefix) + quoted_cell(level.level), level.a, level.b,
                                       column.type == AttributeType::text ? Cause::values : Cause::levels));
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
    for (const std::string& level : first_of(own->commonest, 3)) names.push_back(quoted_cell(level));
    const Index others = own->count - std::ssize(names);
    const std::string more = others == 0     ? ""
                             : names.empty() ? count_of(others, "rare level")
                                             : fmt::format(" and {} more,", with_commas(others));
    const bool is_new = own == &column.new_levels;
    changes.push_back(fractions_change(fmt::format("{} {}{}", word, join(names, ", "), more),
                                       is_new ? 0.0 : own->share, is_new ? own->share : 0.0, Cause::levels));
  }
  std::vector<PlainChange> shifts = level_changes(column, "");
  std::erase_if(shifts, [](const PlainChange& change) { return change.a == "0%" || change.b == "0%"; });
  const double own_fraction = std::max(column.new_levels.share, column.vanished_levels.share);
  const bool own_lead = column.p_levels < 0.01 && std::min(column.oddity.a, column.oddity.b) == 0.0 &&
                        !(column.p_distribution < 0.01);
  const bool own_are_largest =
      !column.levels.empty() && own_fraction >= std::abs(column.levels[0].b - column.levels[0].a);
  changes.insert(own_lead || own_are_largest ? changes.end() : changes.begin(), shifts.begin(), shifts.end());
  return changes;
}

std::vector<PlainChange> value_changes(const ColumnDrift& column) {
  if (column.a.count == 0 || column.b.count == 0 || column.status == DriftStatus::identifier) return {};
  if (column.type == AttributeType::number) return number_changes(column);
  if (column.type == AttributeType::date) return date_changes(column);
  if (column.type == AttributeType::category) return category_changes(column);
  std::vector<PlainChange> changes = level_changes(column, "with the word ");
  changes.push_back(numbers_change("median length", column.a.percentile(50), column.b.percentile(50), 0.0));
  return changes;
}

PlainChange odd_change(const ColumnDrift& column) {
  using enum Oddity::Kind;
  const Oddity& odd = column.oddity;
  const bool is_date = column.type == AttributeType::date;
  const auto change = [&](std::string what, Cause cause) {
    return fractions_change(std::move(what), odd.a, odd.b, cause);
  };
  const std::string bound =
      is_date ? date_cell(std::clamp(odd.value, first_iso_day, last_iso_day)) : value_text(odd.value, 0.0);
  switch (odd.kind) {
    case value:
    case placeholder:
      return change("the value " + bound, is_date             ? Cause::dates
                                          : odd.kind == value ? Cause::values
                                                              : Cause::placeholder);
    case multiples: {
      PlainChange scaled = numbers_change(
          fmt::format("values about {:g} times the usual ones, with the deviation", odd.factor),
          column.a.deviation, column.b.deviation, 0.0);
      scaled.cause = Cause::units;
      return scaled;
    }
    case level:
      return change(odd.level.empty() ? "a rare level" : quoted_cell(odd.level), Cause::levels);
    case far_dates:
      return change("dates far from the rest, as far as " + bound, Cause::dates);
    case repeats:
      return change("repeated keys", Cause::keys);
    case one_key:
      return change("one and the same key", Cause::keys);
    default:
      const std::string beyond = fmt::format(
          "{} {}", odd.kind == above ? (is_date ? "after" : "above") : (is_date ? "before" : "below"), bound);
      if (odd.factor == 1.0) return change("values " + beyond, is_date ? Cause::dates : Cause::extremes);
      return change(fmt::format("values about {:g} times the usual ones, {}", odd.factor, beyond),
                    Cause::units);
  }
}

/// Puts an oddity that is beyond chance first if it explains the change, and leaves out the values' noise.
void add_oddity(const ColumnDrift& column, std::vector<PlainChange>& changes) {
  const Oddity& odd = column.oddity;
  if (odd.kind == Oddity::Kind::none || odd.kind == Oddity::Kind::strays || !(column.p_levels <= 0.01))
    return;
  // A level that one table lacks is told among the new or vanished ones.
  if (odd.kind == Oddity::Kind::level && std::min(odd.a, odd.b) == 0.0) return;
  const PlainChange change = odd_change(column);
  const bool values_changed = column.p_distribution <= 0.001;
  if (!values_changed) changes.clear();
  const bool is_specific = change.cause == Cause::units || odd.kind == Oddity::Kind::placeholder;
  const bool explains =
      odd.kind == Oddity::Kind::multiples ||
      (is_specific && 2.0 * std::abs(odd.b - odd.a) >= std::abs(column.b.above - column.a.above));
  const bool is_told = std::ranges::count(changes, change.what, &PlainChange::what) > 0;
  if (!is_told) changes.insert(explains ? changes.begin() : changes.end(), change);
}

void add_gaps(const ColumnDrift& column, std::vector<PlainChange>& changes) {
  if (column.a.missing == column.b.missing || column.p_missing > 0.05) return;
  const bool values_changed =
      std::fmin(column.p_distribution, column.p_levels) <= std::max(column.p_missing, 0.001);
  const bool is_largest = !(column.mmd2 >= column.size());
  const bool leads = !values_changed || is_largest;
  // Beside a change in the missing fraction, the values' noise would pass for a finding.
  if (leads && std::fmin(column.p_distribution, column.p_levels) > 0.05) changes.clear();
  changes.insert(leads ? changes.begin() : changes.end(),
                 fractions_change("missing", column.a.missing, column.b.missing, Cause::missing));
}

/// Strays and a change of currency come before all else.
void add_faults(const ColumnDrift& column, std::vector<PlainChange>& changes) {
  const bool has_strays = column.b.strays + column.a.strays > 0 &&
                          (column.is_broken() || column.oddity.kind == Oddity::Kind::strays);
  if (!has_strays && !column.changed_unit()) return;
  if (!(column.p_distribution <= 0.01))
    std::erase_if(changes, [](const PlainChange& change) { return change.cause == Cause::values; });
  const char* what =
      column.type == AttributeType::date ? "cells that are no dates" : "cells that are no finite numbers";
  if (has_strays)
    changes.insert(changes.begin(),
                   {what, with_commas(column.a.strays), with_commas(column.b.strays), Cause::strays});
  if (column.changed_unit())
    changes.insert(changes.begin(), {"unit", column.a.unit, column.b.unit, Cause::units});
}

}  // namespace

std::string PlainChange::text() const {
  const bool ends_in_digit = what.back() >= '0' && what.back() <= '9';
  return fmt::format("{}{} {} -> {}", what, ends_in_digit ? ":" : "", a, b);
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
  return {{"median", text(a, 50), text(b, 50), Cause::dates},
          numbers_change("interquartile range in days", quartile_range(a), quartile_range(b), days)};
}

std::vector<PlainChange> plain_changes(const ColumnDrift& column) {
  std::vector<PlainChange> changes = value_changes(column);
  add_oddity(column, changes);
  add_gaps(column, changes);
  add_faults(column, changes);
  return changes;
}

std::string change_text(const ColumnDrift& column) {
  std::vector<std::string> parts;
  for (const PlainChange& change : plain_changes(column)) parts.push_back(change.text());
  return join(parts, "; ");
}

Value cause_of(const ColumnDrift& column) {
  const std::vector<PlainChange> changes =
      column.drifted ? plain_changes(column) : std::vector<PlainChange>();
  return changes.empty() ? Value() : Value(cause_names[changes.front().cause]);
}

std::string relation_name(const Relation& relation) {
  const auto name = [&](int k) {
    return quoted_cell(relation.columns[k]) +
           (relation.levels[k].empty() ? "" : " = " + quoted_cell(relation.levels[k]));
  };
  return name(0) + " and " + name(1);
}

std::string relation_change(const Relation& relation) {
  return fmt::format("correlation {:.2f} -> {:.2f}", relation.correlations[0], relation.correlations[1]);
}

}  // namespace mmdkit::drift
