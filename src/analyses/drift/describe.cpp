#include "analyses/drift/column_drift.hpp"

#include <cctype>
#include <cmath>
#include <unordered_map>

#include "kernel/sums/line_sums.hpp"

namespace mmdkit::drift {
namespace {

/// Counts levels by a key, in order of appearance.
class LevelPool {
 public:
  PooledLevel& at(std::string_view key, std::string_view spelling) {
    const auto [entry, is_new] = position_.try_emplace(key, levels_.size());
    if (is_new) levels_.push_back({std::string(spelling)});
    return levels_[entry->second];
  }
  std::vector<PooledLevel> take() { return std::move(levels_); }

 private:
  std::unordered_map<std::string_view, std::size_t> position_;
  std::vector<PooledLevel> levels_;
};

std::vector<std::string_view> words_of(std::string_view text) {
  const auto is_letter = [](unsigned char byte) { return byte >= 0x80 || std::isalnum(byte) != 0; };
  std::vector<std::string_view> words;
  for (const char* end = text.begin(); end != text.end();) {
    const char* start = std::find_if(end, text.end(), is_letter);
    end = std::find_if_not(start, text.end(), is_letter);
    if (start != end) words.emplace_back(start, end);
  }
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return words;
}

std::vector<LevelChange> largest_changes(const std::vector<PooledLevel>& levels, Index m, Index n) {
  std::vector<LevelChange> changes;
  if (m == 0 || n == 0) return changes;
  for (const PooledLevel& level : levels) {
    if (std::ranges::max(level.counts) < several_rows) continue;
    changes.push_back({level.name, static_cast<double>(level.counts[0]) / static_cast<double>(m),
                       static_cast<double>(level.counts[1]) / static_cast<double>(n)});
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const LevelChange& change) { return std::abs(change.b - change.a); });
  changes.resize(std::min(std::ssize(changes), levels_listed));
  return changes;
}

OwnLevels own_levels(std::vector<PooledLevel> levels, int side, Index cells) {
  std::erase_if(levels, [&](const PooledLevel& level) { return level.counts[1 - side] > 0; });
  std::ranges::stable_sort(levels, std::greater(),
                           [&](const PooledLevel& level) { return level.counts[side]; });
  OwnLevels own{std::ssize(levels)};
  Index held = 0;
  for (PooledLevel& level : levels) {
    held += level.counts[side];
    if (std::ssize(own.commonest) < levels_listed && level.counts[side] >= several_rows)
      own.commonest.push_back(std::move(level.name));
  }
  own.share = static_cast<double>(held) / static_cast<double>(cells);
  return own;
}

}  // namespace

void describe_side(std::span<const double> sorted, ColumnSide& side) {
  if (sorted.empty()) return;
  const Index last = std::ssize(sorted) - 1;
  for (Index percent = 0; percent <= 100; ++percent) {
    const Index below = last * percent / 100;
    const double part = static_cast<double>(last * percent % 100) / 100.0;
    side.percentiles.push_back(sorted[below] + part * (sorted[std::min(below + 1, last)] - sorted[below]));
  }
  // Values are taken from the median and in units of the range, so that nothing cancels or overflows.
  const double median = side.percentiles[50];
  const double range = std::max(sorted.back() - sorted.front(), std::numeric_limits<double>::min());
  double sum = 0.0;
  double squares = 0.0;
  for (const double value : sorted) {
    const double reduced = (value - median) / range;
    sum += reduced;
    squares += reduced * reduced;
  }
  const double mean = sum / static_cast<double>(sorted.size());
  side.mean = median + range * mean;
  if (last > 0)
    side.deviation = range * std::sqrt(std::max(squares - sum * mean, 0.0) / static_cast<double>(last));
}

void find_parting(std::span<const double> sorted_a, std::span<const double> sorted_b, ColumnDrift& column) {
  const Index m = std::ssize(sorted_a);
  const Index n = std::ssize(sorted_b);
  if (m == 0 || n == 0) return;
  Index widest = -1;
  for_each_value(sorted_a, sorted_b, [&](double value, Range in_a, Range in_b) {
    const Index gap = std::abs(in_a.end * n - in_b.end * m);
    if (gap <= widest) return;
    widest = gap;
    column.parting_value = value;
    column.a.above = static_cast<double>(m - in_a.end) / static_cast<double>(m);
    column.b.above = static_cast<double>(n - in_b.end) / static_cast<double>(n);
  });
}

std::vector<PooledLevel> pool_categories(const ColumnSample& a, const ColumnSample& b) {
  LevelPool pool;
  for (const int side : {0, 1}) {
    const Column& column = *(side == 0 ? a : b).column;
    const std::vector<Index>& counts = (side == 0 ? a : b).level_counts;
    for (Index level = 0; level < std::ssize(counts); ++level) {
      if (counts[level] > 0)
        pool.at(column.levels[level], column.spelling(level)).counts[side] = counts[level];
    }
  }
  return pool.take();
}

void describe_categories(std::vector<PooledLevel> levels, ColumnDrift& column) {
  if (column.a.count == 0 || column.b.count == 0) return;
  column.levels = largest_changes(levels, column.a.count, column.b.count);
  column.vanished_levels = own_levels(levels, 0, column.a.count);
  column.new_levels = own_levels(std::move(levels), 1, column.b.count);
}

void describe_text(const Column& a, const Column& b, const matching::CodeLists& codes, ColumnDrift& column) {
  LevelPool pool;
  std::array<std::vector<double>, 2> lengths;
  for (const int side : {0, 1}) {
    for (const std::int32_t code : codes[side]) {
      const std::string& text = (side == 0 ? a : b).levels[code];
      for (const std::string_view word : words_of(text)) ++pool.at(word, word).counts[side];
      const auto characters = std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
      lengths[side].push_back(static_cast<double>(characters));
    }
    sort_numbers(lengths[side]);
  }
  describe_side(lengths[0], column.a);
  describe_side(lengths[1], column.b);
  column.levels = largest_changes(pool.take(), std::ssize(codes[0]), std::ssize(codes[1]));
}

}  // namespace mmdkit::drift
