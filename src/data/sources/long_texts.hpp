#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/packed_indices.hpp"
#include "parallel/spread_bytes.hpp"

// A piece of text for each of millions of rows, which as strings would take 32 bytes a row on every rank.

namespace mmdkit {

/// Up to here, strings will do.
inline constexpr Index few_texts = Index{1} << 16;

/// Reads the texts of some rows.
using TextReader = std::function<std::vector<std::string>(Range)>;

/// Each distinct text once, in order of appearance, and the position there of each row's.
struct CodedTexts {
  std::vector<std::string> distinct;
  PackedIndices codes;
};

/// Nothing if the texts are few, or if most are distinct.
std::optional<CodedTexts> code_texts(Index count, const TextReader& read);

/// The names of the rows, of which each rank keeps a share. For the main thread alone.
class SpreadNames {
 public:
  /// Not collective. Reads this rank's share, in which no name may hold a zero byte.
  SpreadNames(Communicator comm, Index count, const TextReader& read);
  /// Collective, and needed before all that follows.
  void join();

  [[nodiscard]] Index size() const { return count_; }
  /// Not collective. It is quick for ascending rows, and the view lasts until the next call.
  std::string_view operator[](Index row) const;
  /// Collective.
  [[nodiscard]] Index count_if(const std::function<bool(std::string_view)>& test) const;
  /// Collective. All rows' names that occur more than once, in their order, and by rare chance others.
  [[nodiscard]] std::vector<std::string> likely_repeats() const;

 private:
  /// Each is some thousands of names, with a zero after each.
  using Pages = std::vector<std::string>;

  Communicator comm_;
  Index count_;
  Range own_rows_;
  std::shared_ptr<Pages> own_pages_ = std::make_shared<Pages>();
  /// Where each page starts among the bytes of all, and then their number.
  std::vector<Index> starts_;
  std::optional<SpreadBytes> bytes_;

  mutable Index open_page_ = -1;
  mutable std::string open_text_;
  mutable std::vector<std::string_view> open_names_;
};

}  // namespace mmdkit
