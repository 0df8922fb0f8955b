#include <unordered_set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "io/reader.hpp"

namespace mmdkit {
namespace {

double share_among(std::span<const std::string> names, const std::unordered_set<std::string>& ids) {
  const auto found =
      std::ranges::count_if(names, [&](const std::string& name) { return ids.contains(damaged_form(name)); });
  return static_cast<double>(found) / static_cast<double>(std::max<std::size_t>(1, names.size()));
}

Error ambiguity_error(const std::string& name, std::string_view cause) {
  return input_error(
      "{}: {}, so the samples could be its rows or its columns; give --samples-in rows or "
      "--samples-in columns",
      name, cause);
}

}  // namespace

bool samples_are_columns(const std::string& name, const StoredShape& shape, const ReadOptions& options) {
  if (options.samples_in != SamplesIn::automatic) return options.samples_in == SamplesIn::columns;
  if (!options.sheet_ids.empty()) {
    // Near matches count, so that joining the sheet can go on to show them.
    std::unordered_set<std::string> ids;
    for (const std::string& id : options.sheet_ids) ids.insert(damaged_form(id));
    const double of_rows = share_among(shape.row_names, ids);
    const double of_columns = share_among(shape.column_names, ids);
    if (of_rows != of_columns) return of_columns > of_rows;
    // Equal names on both sides are a matrix of samples by samples, which reads the same either way.
    const bool symmetric =
        !shape.row_names.empty() && std::ranges::equal(shape.row_names, shape.column_names);
    if (of_rows > 0.0 && !symmetric && !heads_features(shape.corner)) {
      throw ambiguity_error(name, "the sheet's ids name both its rows and its columns");
    }
  }
  if (heads_features(shape.corner)) return true;
  if (options.positional_labels != shape.columns || shape.columns == 0) return false;
  if (shape.rows != shape.columns) return true;
  if (!shape.corner.empty() && heads_samples(shape.corner) && name_key(shape.corner) != "id") return false;
  throw ambiguity_error(name, fmt::format("the matrix is square, {0} by {0}", with_commas(shape.rows)));
}

}  // namespace mmdkit
