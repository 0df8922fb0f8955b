#include "data/columns/dates.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <cmath>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

constexpr std::array<std::string_view, 7> weekday_names{"monday", "tuesday",  "wednesday", "thursday",
                                                        "friday", "saturday", "sunday"};

/// The position, counting from 1, of the name that the word abbreviates, or 0.
int find_name(std::span<const std::string_view> names, std::string_view word) {
  for (std::size_t i = 0; i < names.size() && word.size() >= 3; ++i) {
    if (names[i].starts_with(word)) return static_cast<int>(i) + 1;
  }
  return 0;
}

/// A run of digits, or a month's name.
struct Field {
  int value = 0;
  /// 0 for a name.
  std::size_t digits = 0;
};

/// Takes pieces off the front of lower-case text.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  bool take(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }
  std::string_view take_run(std::string_view characters) {
    const std::string_view run = rest_.substr(0, rest_.find_first_not_of(characters));
    rest_.remove_prefix(run.size());
    return run;
  }
  std::string_view take_word() { return take_run("abcdefghijklmnopqrstuvwxyz"); }
  /// Only the first nine digits make up the value.
  Field take_number() {
    const std::string_view digits = take_run("0123456789");
    Field field{0, digits.size()};
    for (const char digit : digits.substr(0, 9)) field.value = 10 * field.value + (digit - '0');
    return field;
  }

 private:
  std::string_view rest_;
};

std::optional<double> days_of(Field year, int month, int day) {
  if (year.digits != 2 && year.digits != 4) return {};
  if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;
  if (month > 12 || day > 31) return {};
  const std::chrono::year_month_day date{std::chrono::year(year.value), std::chrono::month(month),
                                         std::chrono::day(day)};
  if (!date.ok()) return {};
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

/// "z", "utc", "+01:00", "-0500" or nothing, in minutes east of Greenwich.
std::optional<int> read_zone(Scanner& text) {
  text.take_run(" ");
  const std::string_view name = text.take_word();
  if (!name.empty() && name != "z" && name != "utc" && name != "gmt") return {};
  if (text.done()) return 0;
  const bool east = text.take("+");
  if (!east && !text.take("-")) return {};
  const Field first = text.take_number();
  const int minutes = first.digits == 4
                          ? first.value / 100 * 60 + first.value % 100
                          : first.value % 100 * 60 + (text.take(":") ? text.take_number().value : 0);
  if (!text.done() || first.digits == 0 || first.digits > 4 || minutes > 14 * 60) return {};
  return east ? minutes : -minutes;
}

/// "9:30", "09:30:15.25 pm" or "09:30+01:00", as a fraction of a day in UTC.
std::optional<double> read_time(Scanner text) {
  int hour = text.take_number().value;
  text.take(":");
  const Field minute = text.take_number();
  double second = text.take(":") ? text.take_number().value : 0;
  if (text.take(".") || text.take(",")) {
    const Field fraction = text.take_number();
    second += fraction.value / std::pow(10.0, std::min<std::size_t>(fraction.digits, 9));
  }
  text.take_run(" ");
  const bool afternoon = text.take("pm") || text.take("p.m.");
  if (afternoon || text.take("am") || text.take("a.m.")) hour = hour % 12 + (afternoon ? 12 : 0);
  const std::optional<int> zone = read_zone(text);
  if (!zone || hour > 24 || minute.digits != 2 || minute.value > 59 || second >= 61) return {};
  return ((hour * 60 + minute.value - *zone) * 60 + second) / 86400;
}

/// The numbers and month names of a date. Empty if the text holds anything else.
std::vector<Field> read_fields(Scanner text) {
  std::vector<Field> fields;
  while (!text.done()) {
    if (const Field number = text.take_number(); number.digits > 0) {
      fields.push_back(number);
    } else if (const std::string_view word = text.take_word();
               const int month = find_name(month_names, word)) {
      fields.push_back({month, 0});
    } else {
      const bool filler = word == "st" || word == "nd" || word == "rd" || word == "th" || word == "of" ||
                          word == "t" || word == "at";
      if (fields.empty() ? find_name(weekday_names, word) == 0 : !filler) return {};
    }
    text.take_run(" -/.,");
  }
  return fields;
}

DateReadings only(std::optional<double> days) { return {days, days}; }

/// A month and its year. With a dot between numbers it would be a decimal fraction.
DateReadings read_month(Field first, Field second, bool dotted) {
  if (first.digits == 4) std::swap(first, second);
  if (second.digits != 4 || first.digits > 2 || (dotted && first.digits > 0)) return {};
  return second.value >= 1800 && second.value <= 2199 ? only(days_of(second, first.value, 1))
                                                      : DateReadings();
}

DateReadings read_day(std::string_view text) {
  const std::vector<Field> fields = read_fields(Scanner(text));
  const bool dotted = text.find('.') != std::string_view::npos;
  if (fields.size() == 1 && fields[0].digits == 8) return only(read_compact_date(fields[0].value));
  if (fields.size() == 2) return read_month(fields[0], fields[1], dotted);
  if (fields.size() != 3) return {};
  const auto [first, second, third] = std::tuple(fields[0], fields[1], fields[2]);
  if (second.digits > 2 || (first.digits == 0 && second.digits == 0)) return {};
  if (first.digits == 4)
    return third.digits == 1 || third.digits == 2 ? only(days_of(first, second.value, third.value))
                                                  : DateReadings();
  if (first.digits > 2) return {};
  DateReadings both{days_of(third, second.value, first.value), days_of(third, first.value, second.value),
                    third.digits == 2};
  if (first.digits == 0) {
    both.day_first = both.month_first;
  } else if (second.digits == 0 ||
             (dotted && both.day_first)) {  // Where dots are customary, the day comes first.
    both.month_first = both.day_first;
  }
  return both;
}

/// C's ctime and the Unix date command put the year last: "thu jan 27 22:28:00 2022".
std::string with_year_before_time(std::string text) {
  const std::size_t colon = text.find(':');
  const std::size_t time = text.rfind(' ', colon);
  const std::size_t year = text.rfind(' ');
  if (colon != std::string::npos && time != std::string::npos && year > colon && year + 5 == text.size() &&
      text.find_first_not_of("0123456789", year + 1) == std::string::npos) {
    std::rotate(text.begin() + time, text.begin() + year, text.end());
  }
  return text;
}

std::chrono::year_month_day calendar_day(double days) {
  return std::chrono::sys_days(std::chrono::days(std::llround(std::floor(days))));
}

}  // namespace

DateReadings read_date(std::string_view text) {
  constexpr std::size_t longest = 64;
  if (text.size() > longest) return {};
  const std::string lower = with_year_before_time(lower_case(trim(text)));
  const std::size_t colon = lower.find(':');
  if (colon == std::string::npos) return read_day(lower);

  std::size_t time_start = colon;
  while (time_start > 0 && std::isdigit(static_cast<unsigned char>(lower[time_start - 1])) != 0) --time_start;
  // SAS puts a colon between date and time: 04MAR2021:09:30:00.
  const bool colon_ends_date = colon - time_start == 4;
  const std::optional<double> time =
      read_time(Scanner(std::string_view(lower).substr(colon_ends_date ? colon + 1 : time_start)));
  if (!time) return {};
  DateReadings readings = read_day(std::string_view(lower).substr(0, colon_ends_date ? colon : time_start));
  if (readings.day_first) *readings.day_first += *time;
  if (readings.month_first) *readings.month_first += *time;
  return readings;
}

void settle_centuries(std::span<double> days, std::span<const Index> positions) {
  constexpr int latest_middle = 2035;
  std::set<int> found;
  for (const Index i : positions) found.insert(static_cast<int>(calendar_day(days[i]).year()));
  if (found.empty()) return;
  // The years lie on a circle, which is cut open at its widest gap.
  std::vector<int> years(found.begin(), found.end());
  std::size_t first = 0;
  const auto gap_before = [&](std::size_t k) {
    return years[k] - (k == 0 ? years.back() - 100 : years[k - 1]);
  };
  for (std::size_t k = 1; k < years.size(); ++k) {
    const bool ties = gap_before(k) == gap_before(first) && years[k] <= latest_middle;
    if (gap_before(k) > gap_before(first) || ties) first = k;
  }
  const auto unrolled = [&](int year) { return year < years[first] ? year + 100 : year; };
  const int middle = unrolled(years[(first + years.size() / 2) % years.size()]);
  const int shift = middle > latest_middle + 100 ? -200 : middle > latest_middle ? -100 : 0;
  for (const Index i : positions) {
    const std::chrono::year_month_day read = calendar_day(days[i]);
    const std::chrono::year year(unrolled(static_cast<int>(read.year())) + shift);
    const auto moved = std::chrono::sys_days(year / read.month() / read.day()) - std::chrono::sys_days(read);
    days[i] += static_cast<double>(moved.count());
  }
}

std::optional<double> read_compact_date(double number) {
  if (!(number >= 18000101 && number <= 21991231) || number != std::floor(number)) return {};
  const auto digits = static_cast<int>(number);
  return days_of({digits / 10000, 4}, digits / 100 % 100, digits % 100);
}

std::string date_cell(double days) {
  if (std::isnan(days)) return "";
  const std::chrono::milliseconds since_1970(std::llround(days * 86'400'000));
  const auto day = std::chrono::floor<std::chrono::days>(since_1970);
  const std::chrono::year_month_day date{std::chrono::sys_days(day)};
  std::string cell = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                                 static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  const auto time = (since_1970 - day).count();
  if (time > 0)
    cell += fmt::format("T{:02}:{:02}:{:02}", time / 3'600'000, time / 60'000 % 60, time / 1000 % 60);
  if (time % 1000 > 0) cell += fmt::format(".{:03}", time % 1000);
  return cell;
}

}  // namespace mmdkit
