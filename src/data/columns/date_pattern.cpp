#include "data/columns/date_pattern.hpp"

#include <cctype>
#include <cmath>

#include "base/text.hpp"
#include "data/columns/dates.hpp"

namespace mmdkit {

std::optional<DatePattern> DatePattern::of(const CellColumn& cells, std::span<const double> days) {
  constexpr std::size_t examples = 200;
  std::vector<Index> rows;
  for (Index row = 0; row < cells.size() && rows.size() < examples; ++row) {
    if (!std::isnan(days[row])) rows.push_back(row);
  }
  std::optional<DatePattern> best;
  Index most = std::ssize(rows) / 2;
  for (const char* day : {"Y-m-d",  "d-m-Y",  "m-d-Y",  "j-n-Y",  "n-j-Y", "Y-n-j", "d-m-y", "m-d-y", "j-n-y",
                          "n-j-y",  "d-b-Y",  "j-b-Y",  "d-b-y",  "j-b-y", "d-U-Y", "d-U-y", "j-B-Y", "d-B-Y",
                          "b j, Y", "b d, Y", "B j, Y", "B d, Y", "Ymd",   "dUY",   "Y-m",   "b-Y"}) {
    for (const char separator : {'-', '/', '.', ' '}) {
      for (const char* time :
           {"", " H:M:S", "TH:M:S", "TH:M:SZ", " H:M:S+00:00", "TH:M:S+00:00", " H:M", "TH:M"}) {
        const DatePattern pattern(replaced(day, '-', separator) + time);
        const Index right =
            std::ranges::count_if(rows, [&](Index row) { return pattern(days[row]) == cells.spelling(row); });
        if (right > most) std::tie(best, most) = std::pair(pattern, right);
      }
    }
  }
  return best;
}

std::string DatePattern::operator()(double days) const {
  // The fields are cut from 2021-03-04T09:30:00, in which date_cell leaves out a time of midnight.
  const std::string iso = date_cell(days) + "T00:00:00";
  const auto bare = [&](std::size_t place) {
    return iso[place] == '0' ? iso.substr(place + 1, 1) : iso.substr(place, 2);
  };
  const std::string month(month_names[std::stoi(bare(5)) - 1]);
  const auto capitals = [](std::string word, std::size_t count) {
    std::transform(word.begin(), word.begin() + count, word.begin(),
                   [](char letter) { return std::toupper(letter); });
    return word;
  };
  std::string text;
  for (const char letter : letters_) {
    switch (letter) {
      case 'Y':
        text += iso.substr(0, 4);
        break;
      case 'y':
        text += iso.substr(2, 2);
        break;
      case 'm':
        text += iso.substr(5, 2);
        break;
      case 'n':
        text += bare(5);
        break;
      case 'b':
        text += capitals(month.substr(0, 3), 1);
        break;
      case 'U':
        text += capitals(month.substr(0, 3), 3);
        break;
      case 'B':
        text += capitals(month, 1);
        break;
      case 'd':
        text += iso.substr(8, 2);
        break;
      case 'j':
        text += bare(8);
        break;
      case 'H':
        text += iso.substr(11, 2);
        break;
      case 'M':
        text += iso.substr(14, 2);
        break;
      case 'S':
        text += iso.substr(17, 2);
        break;
      default:
        text += letter;
    }
  }
  return text;
}

}  // namespace mmdkit
