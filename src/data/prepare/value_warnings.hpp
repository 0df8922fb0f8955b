#pragma once

#include "data/cohort/pool.hpp"
#include "data/sources/scan.hpp"

namespace mmdkit {

/// Collective. Warns of what makes a comparison of the prepared values mislead: one feature that holds nearly
/// all of the variance, inputs on different scales, and group means that agree too well. The parts of the
/// moments are the pool's groups, or else there is just one.
void warn_about_values(const Context& context, const Pool& pool, const PartedMoments& moments);

/// Some count is always below this, whereas an instrument detects no intensity that is.
inline constexpr double detection_limit = 1000.0;

/// True for what seem counts without a single 0 and with many missing cells, as a pivot table writes them.
bool blanks_may_be_zeros(const Gaps& gaps, Index rows);

/// Whether the typical sizes of two inputs' values are far apart, and the warning if they are.
bool scales_differ(double first_size, double second_size);
void warn_about_scales(Log& log, const std::string& first, double first_size, const std::string& second,
                       double second_size);

}  // namespace mmdkit
