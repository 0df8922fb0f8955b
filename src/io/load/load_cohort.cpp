#include "io/load/load_cohort.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/assembly/alignment.hpp"
#include "data/cohort/assembly/assembly.hpp"
#include "data/cohort/grouping.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/summary_rows.hpp"
#include "data/sources/scan.hpp"
#include "data/sources/views.hpp"
#include "io/in_memory.hpp"
#include "io/text/formats.hpp"
#include "io/text/side_files.hpp"

namespace mmdkit {
namespace {

/// The points' column of each of the recipe's features: by the exact name, or else in any letter case. The
/// levels of `categories` that no point has get the column after the last.
std::vector<Index> columns_by_name(const std::string& file, const Cohort& points, const Recipe& recipe,
                                   std::span<const std::string> categories) {
  if (points.features == recipe.features) return indices({0, recipe.columns});
  NameIndex exact;
  NameIndex in_lower_case;
  for (Index j = 0; j < points.values->columns(); ++j) {
    exact.add(points.feature_name(j), j);
    in_lower_case.add(lower_case(points.feature_name(j)), j);
  }
  std::vector<Index> columns;
  std::vector<std::string> lacking;
  for (const std::string& name : recipe.features) {
    const Index column = exact.find(name);
    columns.push_back(column == NameIndex::absent ? in_lower_case.find(lower_case(name)) : column);
    const auto is_level_of = [&](const std::string& category) {
      return lower_case(name).starts_with(lower_case(category) + "=");
    };
    if (columns.back() == NameIndex::absent && std::ranges::any_of(categories, is_level_of))
      columns.back() = points.values->columns();
    if (columns.back() < 0) lacking.push_back(name);
  }
  if (lacking.empty()) return columns;
  throw input_error(
      "{}: it needs each feature of the samples once, and lacks or repeats {}; mend that, or choose the "
      "common ones with --features",
      file, quoted_list(lacking));
}

/// Collective. Tables that start with numbers come last, since the others' features may show those to be
/// names.
std::vector<Index> reading_order(const Context& context, std::span<const InputSpec> inputs,
                                 const ReadOptions& options) {
  std::vector<Index> order = indices({0, std::ssize(inputs)});
  if (inputs.size() < 2) return order;
  context.comm.on_root([&] {
    std::stable_partition(order.begin(), order.end(),
                          [&](Index i) { return !starts_with_numbers(inputs[i], options, *context.log); });
  });
  context.comm.broadcast(order);
  return order;
}

/// The rows of the request's `points_file`, with the recipe's features, prepared by it.
Cohort load_points(const Context& context, const CohortRequest& request, const Recipe& recipe) {
  const std::string& file = request.points_file;
  CohortRequest plain{
      .inputs = {file},
      .grouping = CohortRequest::Grouping::one,
      .read = request.read,
      .categorical = request.categorical,
      .types = request.types,
      .features_file = "the samples",
      .preparation = {request.preparation.missing == Missing::zero ? Missing::zero : Missing::error}};
  // Its warnings would be about columns and scales that play no part here.
  Context quiet = context;
  quiet.log = std::make_shared<Log>(context.log->for_part());
  CohortParts parts = read_cohort_parts(
      quiet,
      {.inputs = plain.inputs, .read = plain.read, .categorical = plain.categorical, .types = plain.types});
  const Dataset& input = parts.inputs.front();
  const Index width = input.values->columns();
  const bool by_position = recipe.features.empty() || (input.features.empty() && width == recipe.columns);
  if (by_position && width != recipe.columns) {
    throw input_error("{}: it has {} and the samples have {}; give points of the same width", file,
                      count_of(width, "feature"), with_commas(recipe.columns));
  }
  if (!by_position) parts.listed_features = recipe.features;
  std::vector<std::string> categories = request.categorical;
  if (!categories.empty() || !request.types.empty())
    std::ranges::move(column_names(input.metadata), std::back_inserter(categories));

  Cohort points = assemble_cohort(quiet, std::move(parts), plain);
  if (!by_position) {
    const std::vector<Index> columns = columns_by_name(file, points, recipe, categories);
    if (!categories.empty()) {
      const auto write_zeros = [](RowList, Range, MutableMatrixView out) {
        for (Index i = 0; i < out.rows; ++i) out(i, 0) = 0.0;
      };
      points.values = join_columns({points.values, make_source({points.rows(), 1}, write_zeros)});
    }
    points.values = select_columns(points.values, columns);
  }
  points.features.clear();
  for (const SourceMap& step : recipe.steps) {
    points.values = step(points.values);
    if (const std::optional<EntryPlace> place = find_gaps(context, *points.values).first()) {
      throw input_error(
          "{}: row \"{}\" has a value that --transform cannot take; correct it, or give --floor", file,
          points.sample_name(place->row));
    }
  }
  return points;
}

/// Collective. The names in a list of the inputs' features; none if no file is named.
std::vector<std::string> read_list(const Context& context, const std::string& file,
                                   const ReadOptions& options, std::span<const Dataset> inputs) {
  std::vector<std::string> names;
  if (file.empty()) return names;
  context.comm.on_root([&] { names = read_name_list(file, options, inputs.front().features); });
  context.comm.broadcast(names);
  return names;
}

/// Whether the first input or a sheet has such a column.
bool has_column(const CohortParts& parts, const std::string& name) {
  const Dataset& input = parts.inputs.front();
  const auto among = [&](std::span<const CellColumn> columns) {
    return !find_name(column_names(columns), name).empty();
  };
  return among(input.metadata) || std::ranges::count(input.features, name) > 0 ||
         std::ranges::any_of(parts.sheets, among, &Sheet::columns);
}

/// Reads the files, and settles whether commas in --strata stand between columns or in the name of one.
CohortParts read_with_strata(const Context& context, CohortRequest& request) {
  request.crosses_strata = request.strata.find(',') != std::string::npos;
  CohortParts parts = read_cohort_parts(context, request);
  if (!request.crosses_strata || !has_column(parts, request.strata)) return parts;
  const bool took_pieces = std::ranges::any_of(
      strata_columns(request), [&](const std::string& piece) { return has_column(parts, piece); });
  request.crosses_strata = false;
  if (!took_pieces) return parts;
  parts = {};
  return read_cohort_parts(context, request);
}

}  // namespace

CohortParts read_cohort_parts(const Context& context, const CohortRequest& request,
                              const DatasetReader& read) {
  if (request.preparation.top_variance == 0)
    throw usage_error("--top-variance is 0; keep one feature or more");
  if (request.preparation.pca == 0) throw usage_error("--pca is 0; keep one component or more");
  require_same_on_all_ranks(context.comm, request.read);
  if (std::ranges::count(request.inputs, standard_input) +
          std::ranges::count(request.sheets, standard_input) >
      1)
    throw usage_error("standard input, -, can be read only once; give a file for the other");
  std::vector<InputSpec> inputs;
  for (const std::string& text : request.inputs)
    inputs.push_back(locate_input(context.comm, text, request.read));
  CohortParts parts;
  for (const std::string& file : request.sheets) {
    Sheet& sheet = parts.sheets.emplace_back();
    const bool is_on_all_ranks = request.read.in_memory.contains(file);
    context.comm.all_or_none([&] {
      if (is_on_all_ranks || context.comm.is_root()) sheet = read_sheet(context, file, request.read);
    });
    if (!is_on_all_ranks) context.comm.broadcast(sheet);
  }

  ReadOptions options = request.read;
  // A table's ids are compared with those of the other inputs.
  if (std::ranges::count(inputs, Container::hdf5, &InputSpec::container) < std::ssize(inputs))
    options.distributes_ids = false;
  if (request.is_gram && options.samples_in == SamplesIn::automatic) options.samples_in = SamplesIn::rows;
  options.text_columns = metadata_columns(request, parts.sheets);
  std::vector<Index> label_counts;
  for (const Sheet& sheet : parts.sheets) {
    const bool is_labels = sheet.in_memory != nullptr && sheet.own_columns().size() == 1;
    if (sheet.by_position || is_labels) label_counts.push_back(sheet.rows());
    for (const CellColumn& column : sheet.columns) {
      options.sheet_columns.push_back(column.name);
      if (sheet.by_position) continue;
      // A caller's row numbers would seem to name any numbered columns.
      if (sheet.in_memory != nullptr && column.name.empty() &&
          std::ranges::all_of(column.spellings(), is_integer))
        continue;
      if (is_labels && &column == &sheet.columns.back()) continue;
      // The ids come first as a rule, but any column without repeats may prove to hold them. It is only
      // borrowed.
      if (&column == sheet.columns.data() || !has_repeats(column))
        options.sheet_ids.emplace_back(std::shared_ptr<void>(), &column);
    }
  }
  Index held_bytes = 0;
  parts.inputs.resize(inputs.size());
  for (const Index i : reading_order(context, inputs, options)) {
    if (label_counts.size() == inputs.size()) options.positional_labels = label_counts[i];
    parts.inputs[i] = read(context.holding(held_bytes), inputs[i], options);
    if (!request.is_gram) drop_summary_rows(context, parts.inputs[i], options);
    held_bytes += parts.inputs[i].values->held_bytes();
    if (inputs.size() > 1 && options.other_features.empty())
      options.other_features = parts.inputs[i].features;
  }
  parts.listed_features = read_list(context, request.features_file, request.read, parts.inputs);
  parts.subset = read_list(context, request.subset_file, request.read, parts.inputs);
  return parts;
}

Cohort load_cohort(const Context& context, const CohortRequest& request) {
  check_grouping(request);
  if (request.is_gram) check_gram_request(request);
  CohortRequest sparing = request;
  sparing.read.all_annotations = false;
  // Sheets and --id look rows up by their ids, and a Gram matrix its columns.
  if (!request.sheets.empty() || !request.read.id.empty() || request.is_gram)
    sparing.read.distributes_ids = false;
  CohortParts parts = read_with_strata(context, sparing);
  Cohort cohort = assemble_cohort(context, std::move(parts), sparing);
  if (!request.points_file.empty()) {
    cohort.points = std::make_shared<Cohort>(
        load_points(context.holding(cohort.values->held_bytes()), sparing, cohort.recipe));
    Value::List inputs = std::get<Value::List>(cohort.inputs.content());
    inputs.push_back(std::get<Value::List>(cohort.points->inputs.content()).front());
    cohort.inputs = std::move(inputs);
  }
  require_rows_for(context, cohort, request.distance);
  return cohort;
}

}  // namespace mmdkit
