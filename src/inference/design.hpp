#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/cohort/cohort.hpp"
#include "mmdkit/test.hpp"

namespace mmdkit {

/// The pooled rows of two samples, X first, and how they were collected.
struct TwoSamples {
  SourcePointer rows;
  Index m = 0;
  /// Either may be empty.
  Factor strata;
  Factor subjects;
  std::string x_name = "X";
  std::string y_name = "Y";
};

TwoSamples two_samples(const Cohort& cohort);

/// Which relabelings are as likely as the observed one if the groups do not differ.
///
/// Labels belong to units: one subject's rows in one group, or else single rows. Units of X come first.
class Design {
 public:
  /// Units that may trade labels. Its first `in_x` units are those of X.
  struct Block {
    PackedIndices units;
    Index in_x = 0;
  };

  /// Throws an input error if a subject lies in two strata.
  Design(Index m, Index n, const Factor& strata = {}, const Factor& subjects = {});
  explicit Design(const TwoSamples& samples)
      : Design(samples.m, samples.rows->rows() - samples.m, samples.strata, samples.subjects) {}

  [[nodiscard]] Index m() const { return m_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index m_units() const { return m_units_; }
  [[nodiscard]] Index n_units() const { return units() - m_units_; }
  [[nodiscard]] Index units() const { return has_subjects() ? std::ssize(unit_sizes_) : rows_; }
  [[nodiscard]] SampleSizes sizes(Index features) const {
    return {m_, rows_ - m_, features, m_units(), n_units()};
  }

  [[nodiscard]] bool has_subjects() const { return !unit_of_row_.empty(); }
  [[nodiscard]] Index unit_of(Index row) const { return has_subjects() ? unit_of_row_[row] : row; }
  /// One over the size of the row's unit.
  [[nodiscard]] double weight_of(Index row) const {
    return has_subjects() ? 1.0 / static_cast<double>(unit_sizes_[unit_of_row_[row]]) : 1.0;
  }

  [[nodiscard]] bool has_strata() const { return !x_fractions_.empty(); }
  [[nodiscard]] Index stratum_count() const { return has_strata() ? std::ssize(x_fractions_) : 1; }
  [[nodiscard]] Index stratum_of(Index unit) const { return has_strata() ? strata_[unit] : 0; }
  /// Whether some subject is in both groups.
  [[nodiscard]] bool has_pairs() const { return !partners_.empty(); }
  /// The other unit of such a subject, or -1.
  [[nodiscard]] Index partner_of(Index unit) const { return has_pairs() ? partners_[unit] : -1; }
  /// The fraction of X among the units of this unit's stratum, which no relabelling changes.
  [[nodiscard]] double x_fraction(Index unit) const {
    return has_strata() ? x_fractions_[strata_[unit]]
                        : static_cast<double>(m_units_) / static_cast<double>(units());
  }

  /// The unit's 0/1 label less that fraction.
  [[nodiscard]] double centred_label(Index unit) const {
    return (unit < m_units_ ? 1.0 : 0.0) - x_fraction(unit);
  }
  /// c'c, for the centred labels c.
  [[nodiscard]] double label_scatter() const;

  /// Sums over a labeling are taken over the smaller group, which is called the marked one. Those over the
  /// larger then follow by a subtraction that does not cancel.
  [[nodiscard]] bool marks_x() const { return m_units() <= n_units(); }
  [[nodiscard]] double marked_fraction(Index unit) const {
    return marks_x() ? x_fraction(unit) : 1.0 - x_fraction(unit);
  }

  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }

  /// Why the groups cannot be compared, with the remedy; nothing if they can.
  [[nodiscard]] std::optional<std::string> obstacle(std::string_view x_name, std::string_view y_name) const;
  /// What weakens the test or its level.
  [[nodiscard]] const std::vector<std::string>& doubts() const { return doubts_; }
  /// The one among them that is about the level, if there is one.
  [[nodiscard]] const std::optional<std::string>& level_doubt() const { return level_doubt_; }

 private:
  void form_units(const Factor& subjects);
  void form_blocks(const Factor& strata);
  void check_replicates();

  Index m_;
  Index rows_;
  Index m_units_;
  std::vector<Index> unit_of_row_;
  std::vector<Index> unit_sizes_;
  /// For each stratum.
  std::vector<double> x_fractions_;
  PackedIndices strata_;
  std::vector<Index> partners_;
  std::vector<Block> blocks_;
  std::string strata_column_;
  std::vector<std::string> doubts_;
  std::optional<std::string> level_doubt_;
};

}  // namespace mmdkit
