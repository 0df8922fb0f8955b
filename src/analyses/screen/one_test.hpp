#pragma once

#include <functional>

#include "analyses/screen/screen.hpp"
#include "analyses/twosample/many/driver.hpp"
#include "inference/sequential.hpp"

// What the ways of running a screen's tests have in common.
namespace mmdkit {

/// The rows of a cohort that one test compares, each list ascending.
struct TestedRows {
  std::string x_name;
  RowList x;
  RowList y;
  /// X is among `y`, and is tested against the others.
  bool is_decoy = false;

  [[nodiscard]] Index m() const { return std::ssize(x); }
  [[nodiscard]] Index n() const { return std::ssize(y) - (is_decoy ? m() : 0); }
  [[nodiscard]] Subset subset() const;
};

/// What all tests of a screen share.
struct Screening {
  const Cohort& cohort;
  const ScreenOptions& options;
  /// Not for sets, which settle their own.
  Kernel kernel;

  [[nodiscard]] Design design(const Subset& subset) const {
    return design_of(subset, cohort.strata, cohort.subjects);
  }
  /// What the design alone says of a test: its obstacle, and its doubts.
  [[nodiscard]] TestOutcome outcome_of(const Design& design, const TestedRows& sides) const;
};

void add_measurement(TestOutcome& outcome, const Measurement& found, Precision precision);
void add_tally(TestOutcome& outcome, const SequentialTally& tally, const ScreenOptions& options);

using Measurer = std::function<Measurement(const Context&, const MeasureRequest&)>;

/// Collective. Completes an outcome by passes over all pairs, each with more labelings, until it has enough.
/// The labelings are those of `test`.
TestOutcome test_in_passes(const Context& context, const Design& design, const ScreenOptions& options,
                           TestOutcome outcome, const Measurer& measurer);

/// Which of the tests, which all have one `y`, are best made by test_against_control.
std::vector<bool> gain_from_shared_control(const Screening& screening, std::span<const TestedRows> tests);
/// Collective. Such tests, with the work on their control done once.
std::vector<TestOutcome> test_against_control(const Context& context, const Screening& screening,
                                              std::span<const TestedRows> tests);
/// The least memory that this takes.
Index against_control_bytes(const Screening& screening, std::span<const TestedRows> tests);
/// Collective. The least for one test by passes, on so many rows and features.
Index screen_test_bytes(const Context& context, const Screening& screening, Index rows, Index features);

/// Collective. One test for each set.
std::vector<TestOutcome> test_sets(const Context& context, const Screening& screening,
                                   const TestedRows& sides, std::span<const FeatureSet> sets);

/// The rows of each level of a factor within each of the cohort's parts, by part and then by level.
using RowsByLevel = std::map<std::pair<Index, Index>, std::vector<Index>>;
RowsByLevel rows_by_level(const Cohort& cohort, const Factor& factor, Range rows);

}  // namespace mmdkit
