#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mmdkit/test.hpp"

namespace mmdkit {

/// The name of an attribute of A, and of one of B.
struct NamePair {
  std::string a;
  std::string b;
};

/// b = factor a + offset. Dates count in days since 1970.
struct UnitChange {
  double factor = 1.0;
  double offset = 0.0;
};

/// What is known of the conversion of a pinned column of A: its units, or the names in B of some levels.
struct KnownConversion {
  std::string column;
  std::optional<UnitChange> units;
  std::vector<NamePair> levels;
};

/// The permutations serve each match's p-value and the joint test, and 0 skips both.
struct MatchOptions : PermutationOptions {
  /// The Gaussian kernel's sigma, in days for dates. When empty, each pair's own median distance.
  std::optional<double> bandwidth;
  /// Pairs that cost more are not matches. When empty, 0.1 + 1/m + 1/n for a pair of m and n values.
  std::optional<double> max_cost;
  /// Pairs that are matched whatever they cost.
  std::vector<NamePair> pins;
  std::vector<NamePair> forbidden;
  /// Standardise each column of numbers by itself, so that those without a plain match can match in any
  /// units.
  bool rescale = false;
  /// Whether equal names are evidence for a pair.
  bool uses_names = true;
  std::vector<KnownConversion> known;
};

/// Columns are of the first four types. The others are groups of rows and classes of graphs.
enum class AttributeType { number, date, category, text, rows, graphs };

enum class AttributeStatus {
  matched,
  suggested,  ///< Paired among the attributes left over, at a cost above the cap.
  unmatched,  ///< No allowed partner of its type was left.
  constant,   ///< Set aside, since one repeated value says nothing about what a column means.
  empty,
};

struct LevelShare {
  std::string level;
  double share = 0.0;
};

/// An attribute of the other side that could be the partner.
struct Candidate {
  std::int64_t position = 0;
  double cost = 0.0;
  /// Whether `cost` was measured after a change of units or a recoding.
  bool converted = false;
};

/// One of the things that are matched: a column, a group of rows or a class of graphs.
struct Attribute {
  std::string name;
  AttributeType type = AttributeType::number;
  AttributeStatus status = AttributeStatus::unmatched;
  /// The number of cells that are not missing, or of rows, or of graphs.
  std::int64_t count = 0;
  std::int64_t missing = 0;
  /// With `rescale`, numbers were compared as (x - centre) / scale.
  double centre = 0.0;
  double scale = 1.0;
  /// Approximate percentiles 0, 1, ..., 100, for charts: of numbers as compared, or dates in days since 1970.
  std::vector<double> percentiles;
  /// Up to 12 commonest values of several rows, in lower case, for charts of categories, text and a few whole
  /// numbers.
  std::vector<LevelShare> common_levels;
  /// Up to three possible partners besides the chosen one, the cheapest first.
  std::vector<Candidate> candidates;
};

/// Positions in MatchResult::a and MatchResult::b, and the biased MMD^2 between those attributes.
struct AttributePair {
  std::int64_t a = 0;
  std::int64_t b = 0;
  double cost = 0.0;
};

struct Match : AttributePair {
  /// The pair's bandwidth, or empty if its kernel has none.
  std::optional<double> bandwidth;
  /// The pair's own permutation test. A large value does not confirm a match.
  std::optional<double> p_value;
  /// The cheapest other allowed pair in this row or column of the costs.
  std::optional<AttributePair> runner_up;
  /// The runner-up's cost less this one's, which may be negative.
  std::optional<double> margin;
  /// Whether another pair or recoding could fit as well, or the pair's own test plainly rejects it.
  bool ambiguous = false;
  bool pinned = false;
  /// What makes the two columns alike, if they are not as they stand: other units, or for each level of A its
  /// name in B.
  std::optional<UnitChange> units;
  std::vector<NamePair> recoding;
  /// Whether the pair matches only after `units` or `recoding`. Its figures are then the converted columns'.
  bool converted = false;
  /// Whether the runner-up fits as well, to within the sampling noise 1/m + 1/n, once names are counted.
  bool has_close_rival = false;
  /// The levels of A in `recoding` whose partner could be another.
  std::vector<std::string> doubtful_levels;
  /// The levels of A in `recoding` that a single row of either table holds. No report names them.
  std::vector<std::string> lone_levels;
};

/// The two-sample test of the matched columns taken together: can the tables be merged?
struct JointTest {
  std::int64_t m = 0;
  std::int64_t n = 0;
  /// The number of matches that took part, which are all but those of free text.
  std::int64_t columns = 0;
  double mmd2 = 0.0;
  double p_value = 1.0;
  bool reject = false;
};

struct MatchResult {
  std::vector<Attribute> a;
  std::vector<Attribute> b;
  /// The a.size() x b.size() costs, row by row. A cost is NaN where two attributes cannot be compared.
  std::vector<double> costs;
  /// The matches and the suggestions are each in the order of A's attributes.
  std::vector<Match> matches;
  std::vector<Match> suggested;
  /// The sum of the matches' costs.
  double total_cost = 0.0;
  std::optional<JointTest> joint;
};

}  // namespace mmdkit
