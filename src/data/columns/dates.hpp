#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/index.hpp"

namespace mmdkit {

inline constexpr std::array<std::string_view, 12> month_names{
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};

/// The two ways to read a date, each in days since 1970 UTC, or empty if it gives no date of the calendar.
/// They differ only for spellings like 04/03/2021.
struct DateReadings {
  std::optional<double> day_first;
  std::optional<double> month_first;
  /// The year has two digits, and was read as one of 1969 to 2068.
  bool lacks_century = false;
};

/// Reads 2021-03-04, 2021/3/4, 20210304, 04.03.2021, 04/03/21, 4 Mar 2021, 04MAR2021, March 4th, 2021,
/// 2021-03 and Mar 2021. A weekday may come before, and a time of day and a zone after. Month names are
/// English. A month without a day lies in the years 1800 to 2199, since 8140/3 is a code.
DateReadings read_date(std::string_view text);

/// Moves a column's dates at the given positions, which lack their century, into the shortest run of years
/// that holds them all, and that has its middle one in 1936 to 2035.
void settle_centuries(std::span<double> days, std::span<const Index> positions);

/// The date that a number like 20210304 spells, for the years 1800 to 2199.
std::optional<double> read_compact_date(double number);

/// The days that date_cell takes: 0000-01-01 to 9999-12-31.
inline constexpr double first_iso_day = -719'528;
inline constexpr double last_iso_day = 2'932'896;

/// "2021-03-04", "2021-03-04T09:30:00" or "2021-03-04T09:30:00.250", to the millisecond. Empty for NaN.
std::string date_cell(double days);

}  // namespace mmdkit
