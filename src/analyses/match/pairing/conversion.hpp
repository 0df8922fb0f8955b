#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/bytes.hpp"
#include "base/index.hpp"
#include "mmdkit/match.hpp"

namespace mmdkit::matching {

/// The size of a cost between two samples of one distribution.
inline double sampling_noise(const Attribute& a, const Attribute& b) {
  return 1.0 / static_cast<double>(a.count) + 1.0 / static_cast<double>(b.count);
}

/// The default of --max-cost.
inline double usual_cap(const Attribute& a, const Attribute& b) { return 0.1 + sampling_noise(a, b); }

/// The cost that two samples of one distribution hardly ever exceed.
inline double close_cost(const Attribute& a, const Attribute& b) {
  return 0.002 + 3.0 * sampling_noise(a, b);
}

/// How much speaks for a conversion, given that some conversion makes many unrelated columns alike.
enum class Support {
  weak,      ///< Worth a suggestion.
  doubtful,  ///< Worth an ambiguous match.
  strong,
  spelt,  ///< The names of the levels agree too.
};

/// A change of units or a recoding that makes a pair alike, and the pair's cost after it.
struct Conversion : AttributePair {
  Support support = Support::weak;
  UnitChange units;
  /// The levels that correspond, if the conversion is a recoding.
  std::vector<std::string> levels_a;
  std::vector<std::string> levels_b;

  auto fields() { return MMDKIT_NAMED(a, b, cost, support, units.factor, units.offset, levels_a, levels_b); }
};

/// Gives B's levels the names that they have in A, in lower case.
class Recoder {
 public:
  explicit Recoder(const std::vector<NamePair>& recoding = {});
  [[nodiscard]] std::string operator()(std::string_view level) const;

 private:
  std::unordered_map<std::string, std::string> name_in_a_;
};

}  // namespace mmdkit::matching
