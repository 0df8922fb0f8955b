#include "io/text/formats.hpp"

#include "data/cohort/naming.hpp"
#include "io/text/dialect.hpp"

namespace mmdkit {

BodyPlan feature_rows_plan(LineReader& reader, char separator, std::vector<std::string> header,
                           Index text_columns, const ReadOptions& options) {
  BodyPlan plan{.separator = separator,
                .format = detect_cell_format(reader, separator, text_columns, options),
                .names = std::move(header),
                .samples_in_columns = options.samples_in != SamplesIn::rows};
  plan.kinds.assign(text_columns, ColumnKind::text);
  plan.kinds.resize(plan.names.size(), ColumnKind::numbers);
  return plan;
}

Dataset feature_rows_dataset(const BodyPlan& plan, Body body, std::vector<TextColumn> metadata,
                             const ReadOptions& options) {
  Dataset dataset{.samples = {plan.names.begin() + std::ssize(body.text), plan.names.end()},
                  .samples_in_columns = plan.samples_in_columns,
                  .lines = std::move(body.lines)};
  // --id may pick an annotation of the rows, such as gene symbols in place of probes.
  const bool names_samples = !find_name(column_names(metadata), options.id).empty();
  const std::vector<Index> chosen = find_name(column_names(body.text), names_samples ? "" : options.id);
  const Index key = options.id.empty() || chosen.empty() ? 0 : chosen.front();
  if (!options.id.empty() && !chosen.empty()) dataset.id_column = options.id;
  dataset.features = std::move(body.text[key].values);
  body.text.erase(body.text.begin() + key);
  dataset.metadata = std::move(plan.samples_in_columns ? metadata : body.text);
  if (!plan.samples_in_columns) std::swap(dataset.samples, dataset.features);
  return dataset;
}

}  // namespace mmdkit
