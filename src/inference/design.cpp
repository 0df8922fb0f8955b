#include "inference/design.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/design_columns.hpp"
#include "data/cohort/grouping.hpp"
#include "inference/distributions.hpp"

#include <cmath>

namespace mmdkit {
namespace {

void check_nesting(const Factor& strata, const Factor& subjects) {
  std::vector<Index> home(subjects.levels.size(), -1);
  for (Index row = 0; row < std::ssize(subjects.codes); ++row) {
    Index& stratum = home[subjects.codes[row]];
    if (stratum >= 0 && stratum != strata.codes[row]) {
      throw input_error(
          "subject \"{}\" has rows in the strata \"{}\" and \"{}\" of \"{}\", and must lie in one; if these "
          "are different subjects give them different names, and otherwise leave out --strata",
          subjects.levels[subjects.codes[row]], strata.levels[stratum], strata.levels[strata.codes[row]],
          strata.column);
    }
    stratum = strata.codes[row];
  }
}

/// Whether the means of the logarithms in two samples differ by a tenth or more, and by Student's test at 1%.
/// An empty second sample stands for 0.
bool differ_systematically(std::span<const double> first, std::span<const double> second = {}) {
  double gap = 0.0;
  double squares = 0.0;
  double freedom = 0.0;
  double scale = 0.0;
  for (const std::span<const double> sample : {first, second}) {
    if (sample.empty()) continue;
    const auto count = static_cast<double>(sample.size());
    const double mean = std::accumulate(sample.begin(), sample.end(), 0.0) / count;
    for (const double value : sample) squares += (value - mean) * (value - mean);
    gap = mean - gap;
    freedom += count - 1.0;
    scale += 1.0 / count;
  }
  if (std::abs(gap) < 0.1 || freedom == 0.0) return false;
  return squares == 0.0 || f_tail(gap * gap * freedom / (squares * scale), 1.0, freedom) < 0.01;
}

}  // namespace

TwoSamples two_samples(const Cohort& cohort) {
  return {cohort.values,   cohort.group_rows(0).size(), cohort.strata,
          cohort.subjects, cohort.groups.levels[0],     cohort.groups.levels[1]};
}

Design::Design(Index m, Index n, const Factor& strata, const Factor& subjects)
    : m_(m), rows_(m + n), m_units_(m), strata_column_(strata.column) {
  if (strata.empty() && subjects.empty()) {
    blocks_.push_back({PackedIndices::counting(rows_), m});
    return;
  }
  if (!strata.empty() && !subjects.empty()) check_nesting(strata, subjects);
  if (!subjects.empty()) form_units(subjects);
  form_blocks(strata);
  if (has_subjects()) check_replicates();
}

void Design::form_units(const Factor& subjects) {
  std::vector<std::array<Index, 2>> units_of_subject(subjects.levels.size(), {-1, -1});
  m_units_ = 0;
  for (Index row = 0; row < rows_; ++row) {
    Index& unit = units_of_subject[subjects.codes[row]][row < m_ ? 0 : 1];
    if (unit < 0) {
      unit = std::ssize(unit_sizes_);
      unit_sizes_.push_back(0);
      if (row < m_) ++m_units_;
    }
    ++unit_sizes_[unit];
    unit_of_row_.push_back(unit);
  }
  for (const auto [in_x, in_y] : units_of_subject) {
    if (in_x < 0 || in_y < 0) continue;
    partners_.resize(units(), -1);
    partners_[in_x] = in_y;
    partners_[in_y] = in_x;
  }
}

void Design::form_blocks(const Factor& strata) {
  // Units are numbered in the order of their first rows.
  if (!has_subjects()) strata_ = strata.codes;
  for (Index row = 0; has_subjects() && row < std::ssize(strata.codes); ++row) {
    if (unit_of(row) == std::ssize(strata_)) strata_.push_back(strata.codes[row]);
  }

  struct Stratum {
    Block unpaired;
    double units = 0.0;
    double in_x = 0.0;
  };
  std::vector<Stratum> all(std::max<std::size_t>(1, strata.levels.size()));
  for (Index unit = 0; unit < units(); ++unit) {
    Stratum& stratum = all[strata.empty() ? 0 : strata_[unit]];
    const int in_x = unit < m_units_ ? 1 : 0;
    stratum.units += 1.0;
    stratum.in_x += in_x;
    if (partner_of(unit) > unit) blocks_.push_back({{unit, partner_of(unit)}, 1});
    if (partner_of(unit) >= 0) continue;
    stratum.unpaired.units.push_back(unit);
    stratum.unpaired.in_x += in_x;
  }
  std::vector<std::string> one_sided;
  for (std::size_t level = 0; level < all.size(); ++level) {
    Stratum& stratum = all[level];
    if (stratum.units == 0.0) continue;
    if (!strata.empty() && (stratum.in_x == 0.0 || stratum.in_x == stratum.units))
      one_sided.push_back(strata.levels[level]);
    if (!stratum.unpaired.units.empty()) blocks_.push_back(std::move(stratum.unpaired));
  }
  if (strata.empty()) return;
  for (const Stratum& stratum : all) x_fractions_.push_back(stratum.in_x / std::max(1.0, stratum.units));
  if (!one_sided.empty()) {
    doubts_.push_back(
        fmt::format("these strata hold only one of the two groups, and add nothing to the test: {}",
                    quoted_list(one_sided)));
  }
}

void Design::check_replicates() {
  std::vector<double> in_pairs;
  std::array<std::vector<double>, 2> unpaired;
  const auto log_size = [&](Index unit) { return std::log(static_cast<double>(unit_sizes_[unit])); };
  for (Index unit = 0; unit < units(); ++unit) {
    if (partner_of(unit) > unit) in_pairs.push_back(log_size(unit) - log_size(partner_of(unit)));
    if (partner_of(unit) < 0) unpaired[unit < m_units_ ? 0 : 1].push_back(log_size(unit));
  }
  if (differ_systematically(in_pairs) ||
      (!unpaired[0].empty() && !unpaired[1].empty() && differ_systematically(unpaired[0], unpaired[1]))) {
    level_doubt_ = doubts_.emplace_back(
        "the number of replicates for each subject differs systematically between the groups, so the test's "
        "level is approximate and not guaranteed; --replicates N keeps equally many of each");
  }
}

double Design::label_scatter() const {
  double scatter = 0.0;
  for (Index unit = 0; unit < units(); ++unit) {
    const double fraction = x_fraction(unit);
    scatter += fraction * (1.0 - fraction);
  }
  return scatter;
}

std::optional<std::string> Design::obstacle(std::string_view x_name, std::string_view y_name) const {
  if (m_units() < 2 || n_units() < 2) {
    return fmt::format(
        "\"{}\" has {}, and a comparison needs at least 2 in each group; add samples or choose other groups",
        m_units() < 2 ? x_name : y_name,
        count_of(m_units() < 2 ? m_units() : n_units(), has_subjects() ? "subject" : "row"));
  }
  const auto mixed = [](const Block& block) {
    return block.in_x > 0 && block.in_x < std::ssize(block.units);
  };
  if (std::ranges::any_of(blocks_, mixed)) return {};
  // With several strata in each group, they can be the units of a test.
  const auto in_x = std::ranges::count_if(blocks_, [](const Block& block) { return block.in_x > 0; });
  const bool could_be_subjects = !has_subjects() && in_x >= 2 && std::ssize(blocks_) - in_x >= 2 &&
                                 std::ssize(blocks_) < rows_ && !is_named_like_block(strata_column_) &&
                                 strata_column_.find(crossing_mark) == std::string::npos;
  return fmt::format(
      "no stratum of \"{}\" holds both \"{}\" and \"{}\", so the groups are confounded with the strata and "
      "the two cannot be told apart; {}",
      strata_column_, x_name, y_name,
      could_be_subjects ? fmt::format("if its levels are subjects, whose rows are replicates, give --subject "
                                      "{} in place of --strata",
                                      shell_word(strata_column_))
                        : "without --strata the test compares both at once");
}

}  // namespace mmdkit
