#include "analyses/match/summaries/prepared_table.hpp"

#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::matching {

PreparedTable::PreparedTable(const Context& context, ColumnTable columns, const RowDraws* draws)
    : table(std::move(columns)),
      attributes(table.columns.size()),
      numbers(table.columns.size()),
      levels(table.columns.size()),
      counts(table.columns.size()) {
  const Index count = std::ssize(table.columns);
  const Index step = context.comm.max(context.threads) * divide_up(Index{1} << 22, table.rows);
  for (Index first = 0; first < count; first += step) {
    if (first > 0) end_round(context);
    context.comm.all_or_none([&] {
      parallel_for(context.threads, std::min(step, count - first),
                   [&](Index j, int) { prepare(first + j, draws); });
    });
  }
  for (Index j = 0; j < count; ++j) {
    if (table.columns[j].type != AttributeType::text) continue;
    context.comm.all_or_none([&] { text_bytes += levels[j].add_ngrams(context.holding(text_bytes)); });
    end_round(context);
  }
}

void PreparedTable::prepare(Index j, const RowDraws* draws) {
  const Column& column = table.columns[j];
  Attribute& attribute = attributes[j] = {.name = column.name, .type = column.type};
  const LevelCounts& codes = counts[j] = count_levels(column);
  bool constant = false;
  if (column.is_numeric()) {
    const NumberColumn& values = numbers[j] = NumberColumn(column.numbers, draws);
    attribute.count = values.extent().count;
    constant = values.extent().low == values.extent().high;
    attribute.percentiles = values.percentiles();
    for (Index i = 0; i < std::min(std::ssize(codes.names), most_common_levels); ++i) {
      attribute.common_levels.push_back(
          {codes.names[i], static_cast<double>(codes.counts[i]) / static_cast<double>(attribute.count)});
    }
  } else {
    const LevelColumn& values = levels[j] = LevelColumn(column);
    attribute.count = values.count();
    constant = values.is_constant();
    attribute.common_levels = values.common_levels();
  }
  attribute.missing = table.rows - attribute.count;
  if (constant) attribute.status = AttributeStatus::constant;
  if (attribute.count == 0) attribute.status = AttributeStatus::empty;
}

void PreparedTable::standardise(const Context& context, std::vector<Attribute>& described) {
  context.comm.all_or_none([&] {
    parallel_for(context.threads, std::ssize(described), [&](Index j, int) {
      if (described[j].type != AttributeType::number) return;
      std::tie(described[j].centre, described[j].scale) = numbers[j].standardise();
      described[j].percentiles = numbers[j].percentiles();
    });
  });
}

}  // namespace mmdkit::matching
