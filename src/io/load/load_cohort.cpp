#include "io/load/load_cohort.hpp"

#include "base/error.hpp"
#include "data/cohort/gram.hpp"
#include "data/cohort/grouping.hpp"
#include "data/cohort/naming.hpp"
#include "io/load/load_points.hpp"
#include "io/text/side_files.hpp"

namespace mmdkit {

CohortParts read_cohort_parts(const Context& context, const CohortRequest& request,
                              const DatasetReader& read) {
  CohortParts parts;
  std::vector<InputSpec> inputs;
  context.comm.on_root([&] {
    for (const std::string& text : request.inputs) inputs.push_back(locate_input(text));
    for (const std::string& file : request.sheets)
      parts.sheets.push_back(read_sheet(file, request.read, *context.log));
    if (!request.features_file.empty())
      parts.listed_features = read_name_list(request.features_file, request.read);
  });
  context.comm.broadcast(inputs);
  context.comm.broadcast(parts.sheets);
  context.comm.broadcast(parts.listed_features);

  ReadOptions options = request.read;
  if (request.is_gram && options.samples_in == SamplesIn::automatic) options.samples_in = SamplesIn::rows;
  options.text_columns = metadata_columns(request, parts.sheets);
  std::vector<Index> label_counts;
  for (const Sheet& sheet : parts.sheets) {
    if (sheet.by_position) label_counts.push_back(sheet.rows());
    for (const TextColumn& column : sheet.columns) {
      options.sheet_columns.push_back(column.name);
      // The ids come first as a rule, but any column without repeats may prove to hold them.
      const bool may_hold_ids = &column == sheet.columns.data() || repeated_names(column.values).empty();
      if (sheet.by_position || !may_hold_ids) continue;
      options.sheet_ids.insert(options.sheet_ids.end(), column.values.begin(), column.values.end());
    }
  }
  Index held_bytes = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (label_counts.size() == inputs.size()) options.positional_labels = label_counts[i];
    parts.inputs.push_back(read(context.holding(held_bytes), inputs[i], options));
    held_bytes += parts.inputs.back().values->held_bytes();
  }
  return parts;
}

Cohort load_cohort(const Context& context, const CohortRequest& request) {
  check_grouping(request);
  if (request.is_gram) check_gram_request(request);
  if (request.preparation.top_variance == 0)
    throw usage_error("--top-variance is 0; keep one feature or more");
  CohortRequest sparing = request;
  sparing.read.all_annotations = false;
  Cohort cohort = assemble_cohort(context, read_cohort_parts(context, sparing), request);
  if (!request.points_file.empty()) {
    cohort.points = std::make_shared<Cohort>(
        load_points(context.holding(cohort.values->held_bytes()), sparing, cohort.recipe));
    Value::List inputs = std::get<Value::List>(cohort.inputs.content());
    inputs.push_back(std::get<Value::List>(cohort.points->inputs.content()).front());
    cohort.inputs = std::move(inputs);
  }
  return cohort;
}

}  // namespace mmdkit
