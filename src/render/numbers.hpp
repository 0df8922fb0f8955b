#pragma once

#include <optional>
#include <string>

namespace mmdkit {

/// A number to three significant digits, or "-" if it is not defined.
std::string number_text(std::optional<double> number);

/// A level, a margin or a rate as a percentage: "5%", "97.5%".
std::string percent_text(double fraction);

/// An estimated fraction as a percentage, with two digits below 10%: "4.2%", or "-" if it is not defined.
std::string share_text(std::optional<double> fraction);

}  // namespace mmdkit
