#pragma once

// Many small groups, each tested against one large control, with the work on the control done once.

#include "analyses/twosample/control/shared_control.hpp"
#include "analyses/twosample/many/group_tests.hpp"

namespace mmdkit::twosample {

/// The positions of the tests, which all have one `y`, that are best made in this way.
std::vector<Index> gain_from_shared_control(const Cohort& cohort, std::span<const TestedRows> tests);

/// Collective. Makes such tests. Their views all take the one kernel that they have, and must not include
/// `scales` or `pairs`. `within` is empty, or what an earlier call for this control left in it.
std::vector<TestOutcome> test_against_control(const Context& context, const GroupTests& common,
                                              std::span<const TestedRows> tests, ControlSums& within);

/// The least memory that test_against_control takes.
Index against_control_bytes(const Cohort& cohort, std::span<const TestedRows> tests);

}  // namespace mmdkit::twosample
