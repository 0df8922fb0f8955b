#include "io/load/load_points.hpp"

#include <unordered_map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/sources/scan.hpp"
#include "data/sources/views.hpp"
#include "io/load/load_cohort.hpp"

namespace mmdkit {
namespace {

/// The points' column of each of the recipe's features: by the exact name, or else in any letter case.
std::vector<Index> columns_by_name(const std::string& file, const Cohort& points, const Recipe& recipe) {
  if (points.features == recipe.features) return indices({0, recipe.columns});
  constexpr Index repeated = -1;
  std::unordered_map<std::string, Index> exact;
  std::unordered_map<std::string, Index> in_lower_case;
  const auto enter = [&](auto& names, const std::string& name, Index column) {
    if (!names.try_emplace(name, column).second) names[name] = repeated;
  };
  for (Index j = 0; j < points.values->columns(); ++j) {
    enter(exact, points.feature_name(j), j);
    enter(in_lower_case, lower_case(points.feature_name(j)), j);
  }
  std::vector<Index> columns;
  std::vector<std::string> lacking;
  for (const std::string& name : recipe.features) {
    const std::string key = lower_case(name);
    columns.push_back(exact.contains(name)          ? exact[name]
                      : in_lower_case.contains(key) ? in_lower_case[key]
                                                    : repeated);
    if (columns.back() == repeated) lacking.push_back(name);
  }
  if (lacking.empty()) return columns;
  throw input_error(
      "{}: it needs each feature of the samples once, and lacks or repeats {}; mend that, or choose the "
      "common ones with --features",
      file, quoted_list(lacking));
}

}  // namespace

Cohort load_points(const Context& context, const CohortRequest& request, const Recipe& recipe) {
  const std::string& file = request.points_file;
  const CohortRequest plain{.inputs = {file},
                            .grouping = CohortRequest::Grouping::one,
                            .read = request.read,
                            .features_file = "the samples"};
  // Its warnings would be about columns and scales that play no part here.
  Context quiet = context;
  quiet.log = std::make_shared<Log>(context.log->for_part());
  CohortParts parts = read_cohort_parts(quiet, {.inputs = plain.inputs, .read = plain.read});
  const Dataset& input = parts.inputs.front();
  const Index width = input.values->columns();
  const bool by_position = recipe.features.empty() || (input.features.empty() && width == recipe.columns);
  if (by_position && width != recipe.columns) {
    throw input_error("{}: it has {} and the samples have {}; give points of the same width", file,
                      count_of(width, "feature"), with_commas(recipe.columns));
  }
  if (!by_position) parts.listed_features = recipe.features;

  Cohort points = assemble_cohort(quiet, std::move(parts), plain);
  if (!by_position) points.values = select_columns(points.values, columns_by_name(file, points, recipe));
  points.features.clear();
  for (const SourceMap& step : recipe.steps) {
    points.values = step(points.values);
    const Gaps gaps = find_gaps(context, *points.values);
    if (const std::optional<Cell> cell = gaps.first_missing ? gaps.first_missing : gaps.first_infinite) {
      throw input_error(
          "{}: row \"{}\" has a value that --transform cannot take; correct it, or give --floor", file,
          points.sample_name(cell->row));
    }
  }
  return points;
}

}  // namespace mmdkit
