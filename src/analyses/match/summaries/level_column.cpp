#include "analyses/match/summaries/level_column.hpp"

namespace mmdkit::matching {

Bag bag_of(const Column& column, std::span<const std::int32_t> codes, bool as_text) {
  std::vector<std::int32_t> item_of(column.levels.size(), -1);
  std::vector<std::int32_t> levels;
  std::vector<Index> counts;
  for (const std::int32_t code : codes) {
    if (item_of[code] < 0) {
      item_of[code] = static_cast<std::int32_t>(levels.size());
      levels.push_back(code);
      counts.push_back(0);
    }
    ++counts[item_of[code]];
  }
  return {std::move(counts), [&column, levels = std::move(levels), as_text](Index item) {
            return (as_text ? ngram_vector : level_vector)(column.levels[levels[item]]);
          }};
}

LevelColumn::LevelColumn(const Column& column) : column_(&column), counts_(column.level_counts()) {
  count_ = std::accumulate(counts_.begin(), counts_.end(), Index{0});
  level_proportions_ = mean_vector(bag(false));
}

Index LevelColumn::add_ngrams(const Context& alone) {
  mean_ngrams_ = mean_vector(bag(true), alone);
  return bytes_of(mean_ngrams_);
}

Bag LevelColumn::bag(bool as_text) const {
  return {counts_, [&levels = column_->levels, as_text](Index level) {
            return as_text ? ngram_vector(levels[level]) : level_vector(levels[level]);
          }};
}

std::vector<LevelShare> LevelColumn::common_levels() const {
  std::vector<Index> order = indices({0, std::ssize(counts_)});
  const auto shown = order.begin() + std::min<Index>(std::ssize(order), most_common_levels);
  std::ranges::partial_sort(order, shown, {}, [&](Index level) { return std::pair(-counts_[level], level); });
  std::vector<LevelShare> common;
  for (auto level = order.begin(); level != shown && counts_[*level] >= several_rows; ++level)
    common.push_back(
        {column_->levels[*level], static_cast<double>(counts_[*level]) / static_cast<double>(count_)});
  return common;
}

bool LevelColumn::overlaps(const LevelColumn& other) const {
  double shared = 0.0;
  for (const SparseEntry& level : other.level_proportions_) {
    const auto own = std::ranges::lower_bound(level_proportions_, level.key, {}, &SparseEntry::key);
    if (own != level_proportions_.end() && own->key == level.key) shared += own->value;
  }
  return shared >= 0.2;
}

double LevelColumn::cost(const LevelColumn& other) const {
  if (is_text() && other.is_text()) return squared_distance(mean_ngrams_, other.mean_ngrams_);
  if ((is_text() && !passes_for(other)) || (other.is_text() && !other.passes_for(*this))) return not_a_number;
  return squared_distance(level_proportions_, other.level_proportions_);
}

}  // namespace mmdkit::matching
