#pragma once

#include "analyses/match/summaries/bag.hpp"
#include "data/columns/column.hpp"

namespace mmdkit {

/// A column of categories or text, made ready for comparing. The column must outlive it.
class LevelColumn {
 public:
  LevelColumn() = default;
  explicit LevelColumn(const Column& column);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] bool is_constant() const { return counts_.size() == 1; }
  [[nodiscard]] std::vector<LevelShare> common_levels() const;

  /// The biased MMD^2 under the n-gram kernel for two texts, and otherwise under the equality kernel.
  ///
  /// A small sample of many categories looks like text. So a column that was merely taken for text is
  /// compared with categories if a fifth of its cells are among them. Otherwise the cost of unlike types is
  /// NaN.
  [[nodiscard]] double cost(const LevelColumn& other) const;
  [[nodiscard]] std::optional<double> p_value(const LevelColumn& other,
                                              const PermutationOptions& options) const;

 private:
  [[nodiscard]] bool is_text() const { return column_->type == AttributeType::text; }
  [[nodiscard]] Bag bag(bool as_text) const;
  [[nodiscard]] bool passes_for(const LevelColumn& categories) const;

  const Column* column_ = nullptr;
  Index count_ = 0;
  std::vector<Index> counts_;
  SparseVector level_shares_;
  SparseVector mean_ngrams_;
};

}  // namespace mmdkit
