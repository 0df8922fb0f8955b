#pragma once

#include <optional>
#include <string>

#include "mmdkit/test.hpp"
#include "mmdkit/value.hpp"

namespace mmdkit {

/// A bound as a percentage, which is never rounded across the margin.
std::string bound_text(double bound, double margin);

/// "about 1,200 samples in all", for so many times those of a test.
std::string needed_text(double times, std::int64_t units, std::string_view noun);

/// The summary's last word: under the margin, over it, or not known. Empty without a margin.
std::string margin_sentence(const std::optional<Equivalence>& verdict, const SampleSizes& sizes, double alpha,
                            bool swept = false);

/// For the methods of a page. Empty without a margin.
std::string margin_method(std::optional<double> margin, double alpha);

/// The result's `equivalent`, `margin_verdict` and `samples_needed`. None without a margin.
Record margin_fields(const std::optional<Equivalence>& verdict, std::int64_t units);

}  // namespace mmdkit
