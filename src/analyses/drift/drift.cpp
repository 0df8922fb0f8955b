#include "analyses/drift/drift.hpp"

#include <cmath>
#include <map>

#include "analyses/drift/table_drift.hpp"
#include "analyses/match/evidence/joint.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "data/columns/dates.hpp"
#include "data/sources/cell_format.hpp"
#include "inference/p_value.hpp"

namespace mmdkit::drift {
namespace {

/// The bytes for each column's findings. The journal holds them again, and twice over while it grows.
constexpr Index finding_bytes = 3200;
/// A segment is compared if each table has so many rows of it.
constexpr std::size_t least_segment_rows = 10;

struct SegmentRows {
  std::string name;
  std::array<std::vector<Index>, 2> rows;
};

const Column& segment_column(const ColumnTable& table, const std::string& name) {
  const auto column = std::ranges::find_if(
      table.columns, [&](const Column& one) { return name_key(one.name) == name_key(name); });
  if (column != table.columns.end()) return *column;
  throw usage_error("{}: --each names \"{}\", but no such column is compared; check the name and --ignore",
                    table.name, name);
}

/// The levels of a column that both tables have enough rows of, in the order of their names.
std::vector<SegmentRows> find_segments(Log& log, const ColumnTable& a, const ColumnTable& b,
                                       const std::string& name) {
  std::map<std::string, SegmentRows> by_key;
  for (const int side : {0, 1}) {
    const ColumnTable& table = side == 0 ? a : b;
    const Column& column = segment_column(table, name);
    for (Index row = 0; row < table.rows; ++row) {
      if (!column.has_value(row)) continue;
      const std::string level = !column.is_numeric()                 ? column.spelling(column.codes[row])
                                : column.type == AttributeType::date ? date_cell(column.numbers[row])
                                                                     : number_cell(column.numbers[row]);
      by_key.try_emplace(lower_case(level), SegmentRows{level}).first->second.rows[side].push_back(row);
    }
  }
  std::vector<SegmentRows> segments;
  for (auto& [key, segment] : by_key) {
    if (std::min(segment.rows[0].size(), segment.rows[1].size()) >= least_segment_rows)
      segments.push_back(std::move(segment));
  }
  if (segments.size() < by_key.size()) {
    log.warn(fmt::format("{}: --each passes over {} of {}, of which a table has under {} rows", b.name,
                         count_of(std::ssize(by_key) - std::ssize(segments), "level"), quoted_cell(name),
                         least_segment_rows));
  }
  return segments;
}

/// Some rows of the columns that were compared as a whole. Keys and periods would not be known again in a
/// part.
ColumnTable segment_of(const ColumnTable& table, std::span<const Index> rows, const DriftResult& whole) {
  ColumnTable part = take_rows(table, rows);
  std::vector<std::string> compared;
  for (const ColumnDrift& column : whole.columns) {
    if (column.status == DriftStatus::compared) compared.push_back(column.name);
  }
  std::erase_if(part.columns, [&](const Column& column) { return find_name(compared, column.name).empty(); });
  for (Column& column : part.columns) column.type_given = true;
  return part;
}

/// Collective. Adds the comparison of each segment, at `comparisons` times less than the level.
void compare_segments(const Context& context, const ColumnTable& a, const ColumnTable& b,
                      std::span<const SegmentRows> segments, const DriftOptions& options, Index comparisons,
                      DriftResult& result) {
  Context quiet = context;
  quiet.log = std::make_shared<Log>(context.log->for_part());
  result.p_alone = std::min(2.0 * result.p_alone, 1.0);
  for (const SegmentRows& segment : segments) {
    const ColumnTable x = segment_of(a, segment.rows[0], result);
    const ColumnTable y = segment_of(b, segment.rows[1], result);
    if (x.columns.empty()) return;
    const Context rest =
        quiet.holding(x.bytes() + y.bytes()).within(fmt::format("segment {}/", result.segments.size()));
    DriftResult& part = result.segments.emplace_back(
        Reference(rest, x, options.seed, false).compare(rest, y, options, comparisons));
    part.segment = segment.name;
    result.p_alone = std::fmin(result.p_alone, 2.0 * static_cast<double>(segments.size()) * part.p_alone);
    result.p_value = std::fmin(result.p_value, part.p_value);
    result.reject = result.reject || part.reject;
  }
}

Index bytes_of(std::span<const ColumnTable> tables) {
  Index bytes = 0;
  for (const ColumnTable& table : tables) bytes += table.bytes();
  return bytes;
}

}  // namespace

double ColumnDrift::size() const {
  return std::fmax(status == DriftStatus::compared ? mmd2 : not_a_number,
                   2.0 * std::pow(b.missing - a.missing, 2));
}

void validate(const DriftOptions& options) {
  validate(PermutationOptions{options.permutations.value_or(0), options.alpha});
  if (!(options.min_size >= 0.0 && options.min_size <= 2.0))
    throw usage_error("--min-size is {}; sizes lie between 0 and 2, and 0 counts every change",
                      options.min_size);
}

std::vector<DriftResult> find_drift(const Context& context, const ColumnTable& reference,
                                    std::span<const ColumnTable> batches, const DriftOptions& options) {
  validate(options);
  const Index count = std::ssize(batches);
  // One tiny batch among many is tested as far as it can be.
  if (const ColumnTable& least = count == 1 && reference.rows > 1 ? batches[0] : reference; least.rows < 2)
    throw input_error("{} has only one row, and a comparison needs two or more", least.name);
  const Context rest = context.holding((count > 1 ? 3 : 1) * reference.bytes() + bytes_of(batches));
  const Reference prepared(rest, reference, options.seed, /*keeps_samples=*/count > 1);
  std::vector<DriftResult> results;
  for (const ColumnTable& batch : batches) {
    const Context own = count > 1 ? rest.within(fmt::format("batch {}/", results.size())) : rest;
    const std::vector<SegmentRows> segments =
        options.each.empty() ? std::vector<SegmentRows>()
                             : find_segments(*context.log, reference, batch, options.each);
    results.push_back(prepared.compare(own, batch, options, segments.empty() ? count : 2 * count));
    if (!segments.empty())
      compare_segments(own, reference, batch, segments, options, 2 * count * std::ssize(segments),
                       results.back());
  }
  return results;
}

MemoryPlan drift_memory(const Context& context, const ColumnTable& reference,
                        std::span<const ColumnTable> batches, const DriftOptions& options) {
  const ColumnTable& b = *std::ranges::max_element(batches, {}, &ColumnTable::rows);
  const Index rows = reference.rows + b.rows;
  const Index columns = std::min(std::ssize(reference.columns), std::ssize(b.columns));
  Index comparisons = std::ssize(batches);
  Index kept_bytes = comparisons > 1 ? 2 * reference.bytes() : 0;
  if (!options.each.empty()) {
    Log silent = context.log->for_part();
    comparisons *= 2 * std::max<Index>(1, std::ssize(find_segments(silent, reference, b, options.each)));
    kept_bytes += reference.bytes() + b.bytes() + 2 * rows * shuffle_bytes;
  }
  const Index findings = comparisons * columns * finding_bytes;
  return {.input_bytes = reference.bytes() + bytes_of(batches),
          .work_bytes = findings + kept_bytes + rows * shuffle_bytes + column_test_bytes(rows),
          .cache_bytes = (context.comm.max(context.threads) - 1) * column_test_bytes(rows),
          .remedy = "use fewer rows, columns or batches"};
}

}  // namespace mmdkit::drift
