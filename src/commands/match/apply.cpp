#include "commands/match/apply.hpp"

#include <cmath>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "commands/running/protected_inputs.hpp"
#include "data/columns/date_pattern.hpp"
#include "data/columns/dates.hpp"
#include "data/sources/cell_format.hpp"
#include "io/files/pending_file.hpp"
#include "render/text_formats.hpp"

namespace mmdkit::matching {
namespace {

using CellOfRow = std::function<std::string(Index)>;

void refuse_doubts(const MatchResult& result) {
  std::vector<std::string> names;
  std::vector<std::string> options;
  for (const Match& match : result.matches) {
    if (!match.ambiguous) continue;
    const std::string& name = names.emplace_back(result.a[match.a].name);
    if (!match.pinned) options.push_back("--pin " + shell_word(name + "=" + result.b[match.b].name));
    if (match.units) {
      const std::string offset =
          match.units->offset == 0.0 ? "" : fmt::format(",{:.9g}", match.units->offset);
      options.push_back("--pin-units " +
                        shell_word(fmt::format("{}={:.9g}{}", name, match.units->factor, offset)));
    } else if (match.pinned && match.recoding.empty()) {
      options.push_back("--pin-units " + shell_word(name + "=FACTOR,OFFSET"));
    }
    for (const NamePair& levels : match.recoding) {
      if (std::ranges::count(match.doubtful_levels, levels.a) > 0)
        options.push_back("--pin-level " + shell_word(fmt::format("{}={}={}", name, levels.a, levels.b)));
    }
  }
  if (names.empty()) return;
  throw usage_error(
      "--apply writes nothing while a match is in doubt, as that of {} is; see why without --apply, and rule "
      "out a wrong pair with --forbid, "
      "or check these and add them: {}",
      quoted_list(names), join(options, " "));
}

const CellColumn& cells_of(const ColumnTable& table, const Column& column) {
  return *std::ranges::find(table.cells, column.name, &CellColumn::name);
}

/// The fewest decimals, up to six, with which all the numbers can be written.
std::optional<int> decimals_of(std::span<const double> numbers) {
  for (int decimals = 0; decimals <= 6; ++decimals) {
    const auto needs_more = [scale = std::pow(10.0, decimals)](double x) {
      return std::abs(std::round(x * scale) / scale - x) > 0.0;
    };
    if (std::ranges::none_of(numbers, needs_more)) return decimals;
  }
  return {};
}

CellOfRow converted_numbers(Log& log, const ColumnTable& a, const Column& x, const ColumnTable& b,
                            const Column& y, UnitChange units) {
  // Adding 0 takes the minus sign off a zero.
  const auto value = [&y, units](Index row) { return (y.numbers[row] - units.offset) / units.factor + 0.0; };
  if (x.type == AttributeType::date) {
    const std::optional<DatePattern> pattern = DatePattern::of(cells_of(a, x), x.numbers);
    if (!pattern)
      log.warn(fmt::format("the dates of {} have no usual format, so B's are written in ISO 8601",
                           quoted_cell(x.name)));
    return [=](Index row) {
      const double days = std::clamp(value(row), first_iso_day, last_iso_day);
      return pattern ? (*pattern)(days) : date_cell(days);
    };
  }
  if (units.factor == 1.0 && units.offset == 0.0 && y.type == AttributeType::number) {
    // Whole numbers keep their spelling, since an id may have leading zeros or more digits than a double.
    return [value, &cells = cells_of(b, y)](Index row) {
      return !cells.is_numeric() && is_integer(cells[row]) ? std::string(cells[row])
                                                           : number_cell(value(row));
    };
  }
  return [value, decimals = decimals_of(x.numbers)](Index row) {
    return decimals ? fmt::format("{:.{}f}", value(row), *decimals) : fmt::format("{:.12g}", value(row));
  };
}

/// A level without a partner keeps its spelling, unless A uses that for another.
CellOfRow recoded_levels(Log& log, const Column& x, const ColumnTable& b, const Column& y,
                         const Match& match) {
  std::map<std::string, std::string> in_a;
  std::set<std::string> taken;
  for (const NamePair& levels : match.recoding) {
    in_a.emplace(lower_case(levels.b), levels.a);
    taken.insert(lower_case(levels.a));
  }
  if (match.recoding.empty() && x.type == AttributeType::category) {
    for (Index level = 0; level < std::ssize(x.spellings); ++level)
      in_a.emplace(x.levels[level], x.spellings[level]);
  }
  const auto level = [&y](Index row) {
    return y.is_numeric() ? number_cell(y.numbers[row] + 0.0) : y.levels[y.codes[row]];
  };
  Index unpaired = 0;
  for (Index row = 0; row < b.rows && !match.recoding.empty(); ++row) {
    if (!y.has_value(row) || in_a.contains(level(row))) continue;
    ++unpaired;
    if (taken.contains(level(row))) {
      throw usage_error(
          "B's level {} of {} has no partner, and means something else in A; pair it with --pin-level, or "
          "rename it",
          quoted_cell(level(row)), quoted_cell(y.name));
    }
  }
  if (unpaired > 0)
    log.warn(fmt::format("{} of {} kept a level that has no partner in A", count_of(unpaired, "row"),
                         quoted_cell(y.name)));
  return [level, in_a = std::move(in_a), &cells = cells_of(b, y)](Index row) {
    const auto entry = in_a.find(level(row));
    return entry == in_a.end() ? cells.spelling(row) : entry->second;
  };
}

DataTable applied_table(Log& log, const MatchResult& result, const ColumnTable& a, const ColumnTable& b) {
  DataTable table("applied", b.rows);
  std::set<std::string> written;
  std::set<std::string> used;
  for (const Match& match : result.matches) {
    const Column& x = a.columns[match.a];
    const Column& y = b.columns[match.b];
    const CellOfRow cell = x.is_numeric() && y.is_numeric() && match.recoding.empty()
                               ? converted_numbers(log, a, x, b, y, match.units.value_or(UnitChange()))
                               : recoded_levels(log, x, b, y, match);
    table.add(x.name, [cell, &y](Index row) { return y.has_value(row) ? cell(row) : ""; });
    written.insert(x.name);
    used.insert(y.name);
  }
  std::vector<std::string> others;
  for (const CellColumn& cells : b.cells) {
    if (used.contains(cells.name)) continue;
    std::string name = others.emplace_back(cells.name);
    while (!written.insert(name).second) name += " (B)";
    table.add(name, [&cells](Index row) { return cells.spelling(row); });
  }
  if (!others.empty())
    log.warn(fmt::format("--apply leaves the columns without a match as they are: {}", quoted_list(others)));
  return table;
}

}  // namespace

void check_applied_file(const Context& context, const std::string& path, std::span<const std::string> inputs,
                        bool replace) {
  for (const char* ending : {".gz", ".h5", ".h5ad", ".xlsx", ".parquet"}) {
    if (lower_case(path).ends_with(ending))
      throw usage_error("--apply writes plain text, not {}; end the name with .csv or .tsv", ending);
  }
  context.comm.on_root([&] {
    ProtectedInputs files;
    for (const std::string& input : inputs) files.add(input);
    files.require_other(path);
    const PendingFile trial(path, replace);
  });
}

void apply_matches(const Context& context, const MatchResult& result, const ColumnTable& a,
                   const ColumnTable& b, const std::string& path, bool replace) {
  refuse_doubts(result);
  const DataTable table = applied_table(*context.log, result, a, b);
  context.comm.on_root([&] {
    PendingFile file(path, replace);
    write_tsv(
        table, [&](std::string_view text) { file.append(std::as_bytes(std::span(text))); },
        lower_case(path).ends_with(".tsv") ? '\t' : ',');
    file.commit();
  });
}

}  // namespace mmdkit::matching
