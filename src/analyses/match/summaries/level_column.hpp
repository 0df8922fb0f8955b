#pragma once

#include "analyses/match/summaries/bag.hpp"
#include "data/columns/column.hpp"

namespace mmdkit::matching {

inline constexpr Index most_common_levels = 12;

/// The listed cells of a column of categories or text, under the equality kernel or the n-gram one. The
/// column must outlive the bag.
Bag bag_of(const Column& column, std::span<const std::int32_t> codes, bool as_text);

/// A column of categories or text, made ready for comparing. The column must outlive this object.
class LevelColumn {
 public:
  LevelColumn() = default;
  explicit LevelColumn(const Column& column);

  /// Sums up the n-grams of a column of text, as `cost` needs, and returns the bytes that they take.
  Index add_ngrams(const Context& alone);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] bool is_constant() const { return counts_.size() == 1; }
  [[nodiscard]] std::vector<LevelShare> common_levels() const;
  [[nodiscard]] Bag bag(bool as_text) const;

  /// The biased MMD^2 under the n-gram kernel for two texts, and otherwise under the equality kernel.
  ///
  /// A small sample of many categories looks like text. So a column that was merely taken for text is
  /// compared with categories if a fifth of its cells are among them. Otherwise the cost of unlike types is
  /// NaN.
  [[nodiscard]] double cost(const LevelColumn& other) const;

  /// Whether a fifth of the cells hold one of the other's levels.
  [[nodiscard]] bool overlaps(const LevelColumn& other) const;
  [[nodiscard]] bool is_text() const { return column_->type == AttributeType::text; }

 private:
  [[nodiscard]] bool passes_for(const LevelColumn& categories) const {
    return !column_->type_given && overlaps(categories);
  }

  const Column* column_ = nullptr;
  Index count_ = 0;
  std::vector<Index> counts_;
  SparseVector level_proportions_;
  SparseVector mean_ngrams_;
};

}  // namespace mmdkit::matching
