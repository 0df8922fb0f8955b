#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/columns/cell_column.hpp"
#include "parallel/distributed_bytes.hpp"

namespace mmdkit {

/// The names of millions of rows, which as strings would take 32 bytes a row on every rank. Each rank keeps
/// a part of them. Only the main thread may use it.
class DistributedNames {
 public:
  /// Not collective. Reads this rank's part, in which no name may hold a zero byte.
  DistributedNames(Communicator comm, Index count, const std::function<CellColumn(Range)>& read);
  /// Collective, and needed before all that follows.
  void join();

  [[nodiscard]] Index size() const { return count_; }
  /// Not collective. It is quick for ascending rows, and the view lasts until the next call.
  std::string_view operator[](Index row) const;
  /// Collective. All rows' names that occur more than once, in their order, and by rare chance others.
  [[nodiscard]] std::vector<std::string> likely_repeats() const;

 private:
  /// A page holds some thousands of names, with a zero after each.
  using Pages = std::vector<std::string>;

  Communicator comm_;
  Index count_;
  Range own_rows_;
  std::shared_ptr<Pages> own_pages_ = std::make_shared<Pages>();
  /// Where each page starts among the bytes of all, and then their number.
  std::vector<Index> starts_;
  std::optional<DistributedBytes> bytes_;

  mutable Index open_page_ = -1;
  mutable std::string open_text_;
  mutable std::vector<std::string_view> open_names_;
};

}  // namespace mmdkit
