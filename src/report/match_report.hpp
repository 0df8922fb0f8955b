#pragma once

#include "mmdkit/match.hpp"
#include "report/report.hpp"

namespace mmdkit {

/// The summary, result keys, tables and arrays of `mmdkit match`.
Report match_report(const MatchResult& result, const MatchOptions& options, bool writes_files);

/// For people: how many attributes match, the pairs, those left over, and the joint test.
std::string match_summary(const MatchResult& result, const MatchOptions& options);

}  // namespace mmdkit
