#include "render/chart/scale.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cmath>

#include "base/text.hpp"

namespace mmdkit::html {
namespace {

/// Beyond these magnitudes, differences overflow or vanish.
constexpr double largest = 1e300;
constexpr double smallest = 1e-300;
constexpr double days_per_year = 365.2425;

/// The least of 1, 2, 5, 10, 20, ... that is no less than `least`.
double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (factor * power >= least) return factor * power;
  }
  return 10.0 * power;
}

std::vector<double> multiples(Extent range, double step) {
  constexpr double slack = 1e-9;
  std::vector<double> values;
  const Index last = std::llround(std::floor(range.high / step + slack));
  for (Index k = std::llround(std::ceil(range.low / step - slack)); k <= last; ++k) {
    values.push_back(static_cast<double>(k) * step);
  }
  return values;
}

/// Writes a value with as many digits as tell it from a value `step` away. `size` is the largest value on its
/// axis.
std::string tick_text(double value, double step, double size) {
  if (value == 0.0) return "0";
  const auto place = [](double number) { return static_cast<int>(std::floor(std::log10(number) + 1e-9)); };
  if (size < 0.99e-3 || size >= 1e7) {
    return fmt::format("{:.{}e}", value, std::max(0, place(std::abs(value)) - place(step)));
  }
  return step >= 1.0 ? with_commas(std::llround(value)) : fmt::format("{:.{}f}", value, -place(step));
}

std::vector<Tick> linear_ticks(Extent range, Index count, double least_step = 0.0) {
  const double step = std::max(least_step, round_step(range.width() / static_cast<double>(count)));
  std::vector<Tick> ticks;
  for (const double value : multiples(range, step)) {
    ticks.push_back({value, tick_text(value, step, std::max(-range.low, range.high))});
  }
  return ticks;
}

std::vector<Tick> log_ticks(Extent exponents, Index count) {
  const double per_decade = static_cast<double>(count) / exponents.width();
  if (exponents.width() < 1.0) {
    return linear_ticks({std::pow(10.0, exponents.low), std::pow(10.0, exponents.high)},
                        std::min<Index>(count, 5));
  }
  std::vector<double> factors{1.0};
  if (per_decade >= 2.0) factors = per_decade >= 3.0 ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0, 3.0};
  std::vector<Tick> ticks;
  for (const double exponent :
       multiples({exponents.low - 1.0, exponents.high}, std::ceil(1.0 / per_decade))) {
    const double power = std::pow(10.0, exponent);
    for (const double factor : factors) {
      const double value = factor * power;
      if (exponents.contains(std::log10(value))) ticks.push_back({value, tick_text(value, power, value)});
    }
  }
  return ticks;
}

std::vector<Tick> date_ticks(Extent days, Index count) {
  namespace chrono = std::chrono;
  std::vector<Tick> ticks;
  const Extent years{1970.0 + days.low / days_per_year, 1970.0 + days.high / days_per_year};
  if (years.width() >= 2.0) {
    for (const Tick& year : linear_ticks(years, count, 1.0)) {
      ticks.push_back({(year.value - 1970.0) * days_per_year, fmt::format("{:.0f}", year.value)});
    }
    return ticks;
  }
  for (const Tick& day : linear_ticks(days, count, 1.0)) {
    const chrono::year_month_day date{chrono::sys_days(chrono::days(std::llround(day.value)))};
    ticks.push_back(
        {day.value, fmt::format("{}-{:02}-{:02}", static_cast<int>(date.year()),
                                static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()))});
  }
  return ticks;
}

}  // namespace

bool Axis::can_show(double value) const {
  return std::abs(value) < largest && (kind != AxisKind::log || value > smallest);
}

bool Extent::is_point() const { return !(width() > std::max(smallest, 1e-13 * std::max(-low, high))); }

Scale::Scale(const Axis& axis, Extent data, double margin) : axis_(axis) {
  if (axis.kind == AxisKind::names) {
    range_ = {-0.5, std::max(1.0, static_cast<double>(axis.names.size())) - 0.5};
    return;
  }
  Extent fixed;
  for (const double value : axis.includes) fixed.include(straightened(value));
  range_ = fixed;
  for (const double value : {data.low, data.high}) {
    if (axis.can_show(value)) range_.include(straightened(value));
  }
  if (range_.low > range_.high) range_ = {0.0, 1.0};
  if (range_.is_point()) {
    const bool relative = axis.kind == AxisKind::linear && std::abs(range_.low) > 1e20 * smallest;
    const double half = relative ? 0.1 * std::abs(range_.low) : 1.0;
    range_ = {range_.low - half, range_.high + half};
  }
  const double extra = margin * range_.width();
  if (range_.low != fixed.low) range_.low -= extra;
  if (range_.high != fixed.high) range_.high += extra;
}

void Scale::place(double from, double to) {
  from_ = from;
  to_ = to;
}

double Scale::straightened(double value) const {
  return axis_.kind == AxisKind::log ? std::log10(std::max(value, smallest)) : value;
}

double Scale::operator()(double value) const {
  return std::lerp(from_, to_, std::clamp((straightened(value) - range_.low) / range_.width(), 0.0, 1.0));
}

std::vector<Tick> Scale::ticks(Index count) const {
  count = std::max<Index>(count, 1);
  if (axis_.kind == AxisKind::log) return log_ticks(range_, count);
  if (axis_.kind == AxisKind::dates) return date_ticks(range_, count);
  if (axis_.kind != AxisKind::names)
    return linear_ticks(range_, count, axis_.kind == AxisKind::counts ? 1.0 : 0.0);
  std::vector<Tick> ticks;
  for (const std::string& name : axis_.names) ticks.push_back({static_cast<double>(ticks.size()), name});
  return ticks;
}

}  // namespace mmdkit::html
