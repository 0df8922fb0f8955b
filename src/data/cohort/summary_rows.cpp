#include "data/cohort/summary_rows.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "data/cohort/naming.hpp"
#include "data/columns/amounts.hpp"
#include "data/sources/scan.hpp"
#include "data/sources/views.hpp"

namespace mmdkit {
namespace {

constexpr Index most_summary_rows = 10;

/// Whether a name's first word is among the words, or the whole name is, as in "Total (n = 40)" or "Std.
/// dev.".
bool starts_with_one_of(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string folded = folded_text(name);
  return std::ranges::count(words, folded.substr(0, folded.find_first_of(" _.:(="))) > 0 ||
         std::ranges::count(words, name_key(folded.substr(0, folded.find_first_of(":(=")))) > 0;
}

/// People also leave a row of totals without any name.
bool is_named_like_total(std::string_view name) {
  return name.empty() ||
         starts_with_one_of(
             name, {"total",  "totals",         "grandtotal", "sum",   "sums",    "colsums", "mean",
                    "means",  "colmeans",       "average",    "avg",   "overall", "all",     "summe",
                    "gesamt", "gesamtergebnis", "mittelwert", "somme", "moyenne", "suma",    "promedio",
                    "totale", "totaal",         "итого",      "合计",  "总计",    "合計",    "平均"});
}

bool is_named_like_summary(std::string_view name) {
  return is_named_like_total(name) ||
         starts_with_one_of(name, {"median", "sd", "std", "stdev", "stddev", "standard", "se", "sem", "var",
                                   "variance", "min", "minimum", "max", "maximum", "count", "n"});
}

/// A row's id or, in a table without ids, its first cell of text.
std::string row_label(const Dataset& table, Index row) {
  if (!table.samples.empty()) return table.samples[row];
  for (const CellColumn& column : table.metadata) {
    if (!column.is_numeric() && !column[row].empty()) return column.spelling(row);
  }
  return {};
}

/// One column of the rows above a summary.
struct ColumnTotal {
  double sum = 0.0;
  double count = 0.0;

  void add(double value) {
    if (!std::isfinite(value)) return;
    sum += value;
    count += 1.0;
  }
  /// Whether a cell holds the sum or the mean, as far as rounding leaves them. The terms of a sum may have
  /// been rounded like it.
  [[nodiscard]] bool is_shown_by(double cell) const {
    double unit = 1.0;
    while (unit > 1e-12 && std::abs(cell / unit - std::round(cell / unit)) > 1e-6) unit /= 10.0;
    const auto is_near = [&](double exact, double slack) {
      return std::abs(cell - exact) <= slack + 1e-4 * std::abs(exact);
    };
    return is_near(sum, unit * std::sqrt(count) / 2.0) || is_near(sum / count, unit / 2.0);
  }
};

double number_in(const Dataset& table, const CellColumn& column, Index row) {
  if (column.is_numeric()) return column.number(row);
  const Amount amount = split_amount(column[row]);
  const double size =
      CellFormat{table.cell_format.decimal_mark, true}.number(amount.digits).value_or(not_a_number);
  return amount.negative ? -size : size;
}

/// The totals of the features and then of the metadata, over the first rows.
std::vector<ColumnTotal> totals_above(const Context& alone, const Dataset& table, Index rows) {
  const Index width = table.values->columns();
  std::vector<ColumnTotal> totals(width + table.metadata.size());
  if (width > 0) {
    visit_rows(alone, *select_rows(table.values, PackedIndices::counting(rows)), [&](const StoredRow& row) {
      for (Index at = 0; at < std::ssize(row.values); ++at) totals[row.column(at)].add(row.values[at]);
    });
  }
  for (Index j = 0; j < std::ssize(table.metadata); ++j) {
    for (Index row = 0; row < rows; ++row) totals[width + j].add(number_in(table, table.metadata[j], row));
  }
  return totals;
}

/// Whether three quarters of a row's numbers are the totals. A column of zeros tells nothing.
bool shows_totals(const Context& alone, const Dataset& table, Index row,
                  std::span<const ColumnTotal> totals) {
  std::vector<double> cells = fetch_row(alone.comm, *table.values, row);
  for (const CellColumn& column : table.metadata) cells.push_back(number_in(table, column, row));
  Index telling = 0;
  Index shown = 0;
  for (std::size_t j = 0; j < cells.size(); ++j) {
    if (!std::isfinite(cells[j]) || (cells[j] == 0.0 && totals[j].sum == 0.0)) continue;
    ++telling;
    shown += totals[j].is_shown_by(cells[j]) ? 1 : 0;
  }
  return shown > 0 && 4 * shown >= 3 * telling;
}

/// The labels of the longest run of last rows that sums up those above it.
std::vector<std::string> summary_labels(const Context& alone, const Dataset& table) {
  const Index rows = table.values->rows();
  std::vector<std::string> labels;
  while (std::ssize(labels) < std::min(most_summary_rows, rows - 2)) {
    const std::string label = row_label(table, rows - 1 - std::ssize(labels));
    if (!is_named_like_summary(label)) break;
    labels.insert(labels.begin(), label);
  }
  for (; std::ranges::any_of(labels, is_named_like_total); labels.erase(labels.begin())) {
    const Index first = rows - std::ssize(labels);
    // A word that stands in the rows above too is a level, such as the grade "average".
    Index above = 0;
    while (above < first && row_label(table, above) != labels.front()) ++above;
    if (above < first) continue;
    const std::vector<ColumnTotal> totals = totals_above(alone, table, first);
    for (Index row = first; row < rows; ++row) {
      if (is_named_like_total(labels[row - first]) && shows_totals(alone, table, row, totals)) return labels;
    }
  }
  return {};
}

/// Collective. How many of the last samples are a summary. It warns that they are left out.
Index count_summary_rows(const Context& context, const Dataset& input, const ReadOptions& options) {
  Context alone = context;
  alone.comm = {};
  std::vector<std::string> labels;
  if (!options.as_is) context.comm.on_root([&] { labels = summary_labels(alone, input); });
  context.comm.broadcast(labels);
  const char* const line = input.samples_in_columns ? "column" : "row";
  if (!labels.empty()) {
    context.log->warn(fmt::format("{}: left out {} at the end of the table, as a summary of the other {}s",
                                  input.name, quoted_list(labels), line));
  } else if (!input.samples.empty() &&
             starts_with_one_of(input.samples.back(),
                                {"total", "totals", "grandtotal", "sum", "mean", "average", "median"})) {
    context.log->warn(fmt::format("{}: the last {}, {}, is read as data; delete it if it sums up the others",
                                  input.name, line, quoted_cell(input.samples.back())));
  }
  return std::ssize(labels);
}

}  // namespace

void drop_summary_rows(const Context& context, Dataset& input, const ReadOptions& options) {
  if (input.in_memory != nullptr) input.summary_rows = count_summary_rows(context, input, options);
  if (input.in_memory != nullptr || input.distributed_samples) return;
  if (const Index count = count_summary_rows(context, input, options); count > 0) {
    const PackedIndices kept = PackedIndices::counting(input.values->rows() - count);
    input.values = select_rows(input.values, kept);
    input.samples.resize(std::min(input.samples.size(), kept.size()));
    for (CellColumn& column : input.metadata) column = column.take(kept);
  }
  // Only a text table has its features in rows that people add to.
  if (!input.samples_in_columns || input.lines.empty() || input.features.empty() ||
      !is_named_like_summary(input.features.back()))
    return;
  const Dataset turned{.name = input.name, .values = transpose(input.values), .samples = input.features};
  input.features.resize(input.features.size() - count_summary_rows(context, turned, options));
  input.values = select_columns(input.values, indices({0, std::ssize(input.features)}));
}

void leave_out_summary_rows(Pool& pool) {
  std::vector<bool> kept;
  for (const Dataset& input : pool.inputs) {
    kept.insert(kept.end(), input.values->rows() - input.summary_rows, true);
    kept.insert(kept.end(), input.summary_rows, false);
  }
  pool.narrow_to(kept, summary_rows_reason);
}

}  // namespace mmdkit
