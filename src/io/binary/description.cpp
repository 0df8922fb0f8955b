#include "io/binary/description.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/roles/name_hints.hpp"
#include "data/sources/views.hpp"
#include "io/limits.hpp"
#include "parallel/resources.hpp"

namespace mmdkit {
namespace {

/// Whether an annotation has a cell for each of many samples, and can be read in parts.
bool is_long(const Annotation& annotation, Index samples) {
  return annotation.size == samples && samples > few_rows;
}

bool in_columns(const std::string& name, const Description& description, ReadOptions options) {
  if (options.samples_in == SamplesIn::automatic) options.samples_in = description.samples_in;
  if (options.positional_labels == 0) options.positional_labels = description.labels;
  const StoredShape shape{description.matrix.rows, description.matrix.columns, description.rows.names,
                          description.columns.names};
  return samples_are_columns(name, shape, options);
}

void require_one_each(const std::string& name, const std::string& what, Index found, Index expected,
                      std::string_view noun) {
  if (found == expected) return;
  throw input_error("{} has {} but {} {}; export it again", name, count_of(expected, noun),
                    with_commas(found), what);
}

/// Every rank holds all annotations, which for a cell atlas can take more than its part of the values.
void drop_unused(std::vector<Annotation>& annotations, Index samples, const ReadOptions& options) {
  constexpr Index few_items = 200'000;
  if (options.all_annotations || samples * std::ssize(annotations) <= few_items) return;
  const auto is_unused = [&](const Annotation& annotation) {
    return !is_asked_for(annotation.name, options);
  };
  // If a name matches nothing, the message that follows lists all that there are.
  const bool name_is_wrong = !options.text_columns.empty() && options.sheet_ids.empty() &&
                             std::ranges::all_of(annotations, is_unused);
  if (name_is_wrong) return;
  // A test takes its design from the columns that are named like it. Among very many rows, "id" just names
  // each.
  constexpr Index most_ids = 500'000;
  std::erase_if(annotations, [&](const Annotation& annotation) {
    const bool may_be_design = !options.as_is && is_named_like_design(annotation.name) &&
                               (samples <= most_ids || name_key(annotation.name) != "id");
    return is_unused(annotation) && !may_be_design;
  });
}

/// Refuses at once a shape that a small file can declare, and that the budget would refuse only after a wait.
void require_room(const std::string& name, Index samples, Index text_columns, Index features,
                  Index memory_bytes) {
  constexpr Index bytes_per_sample = 4;
  // Every command keeps a few figures for each feature, and reads some whole rows.
  constexpr Index bytes_per_feature = 64;
  const Index of_samples = samples * (bytes_per_sample + text_columns * Index{sizeof(std::string)});
  const Index needed = of_samples + features * bytes_per_feature;
  if (needed <= memory_bytes + overhead_bytes / 2) return;
  throw resource_error("{} has {}, whose {} alone take {} on each rank; allow --memory {}", name,
                       2 * of_samples > needed ? count_of(samples, "sample") : count_of(features, "feature"),
                       2 * of_samples > needed ? "names and labels" : "statistics", size_text(needed),
                       size_text(generous_cap(2 * needed)));
}

/// Cell Ranger counts guides and antibodies in the matrix of the genes, and gives each feature its type.
void keep_feature_type(Dataset& dataset, const Axis& features, const ReadOptions& options) {
  const bool is_asked = !options.feature_type.empty();
  if (is_asked ? lower_case(options.feature_type) == "all" : options.as_is) return;
  const auto annotation = std::ranges::find_if(features.annotations, [](const Annotation& one) {
    return one.name == "feature_type" || one.name == "feature_types";
  });
  if (annotation == features.annotations.end()) return;
  const CellColumn types = annotation->read({});
  require_one_each(dataset.name, "feature types", types.size(), dataset.values->columns(), "feature");
  const std::string wanted = name_key(is_asked ? options.feature_type : "Gene Expression");
  std::vector<Index> kept;
  std::set<std::string> others;
  for (Index j = 0; j < types.size(); ++j) {
    if (name_key(types.spelling(j)) == wanted) {
      kept.push_back(j);
    } else {
      others.insert(types.spelling(j));
    }
  }
  if (kept.empty() && is_asked) {
    throw usage_error("{}: no feature has the --feature-type {}; choose from {}, or all", dataset.name,
                      quoted_cell(options.feature_type),
                      quoted_list(std::vector(others.begin(), others.end())));
  }
  if (kept.empty() || others.empty()) return;
  if (!is_asked) dataset.other_feature_types.assign(others.begin(), others.end());
  dataset.features = items_at(dataset.features, kept);
  dataset.values = select_columns(dataset.values, std::move(kept));
}

void take_symbols(Dataset& dataset, const Axis& features) {
  const auto annotation =
      std::ranges::find_if(features.annotations, is_named_like_symbols, &Annotation::name);
  if (annotation == features.annotations.end() || dataset.features.empty()) return;
  const CellColumn symbols = annotation->read({});
  require_one_each(dataset.name, "symbols", symbols.size(), std::ssize(dataset.features), "feature");
  dataset.symbols.reserve(symbols.size());
  for (Index j = 0; j < symbols.size(); ++j)
    dataset.symbols.push_back({dataset.features[j], symbols.spelling(j)});
}

}  // namespace

Dataset to_dataset(const std::string& name, Description description, const ReadOptions& options,
                   Index memory_bytes, const Communicator& comm) {
  const ShownMatrix& matrix = description.matrix;
  const std::optional<Annotation>& ids = description.rows.unread_names;
  const bool distributes = options.distributes_ids && options.samples_in != SamplesIn::columns &&
                           description.samples_in == SamplesIn::rows && ids && is_long(*ids, matrix.rows);
  for (Axis* axis : {&description.rows, &description.columns}) {
    if (axis->unread_names && !(distributes && axis == &description.rows))
      axis->names = axis->unread_names->read({}).spellings();
  }
  const bool turned = in_columns(name, description, options);
  const Index samples = turned ? matrix.columns : matrix.rows;
  const Index features = turned ? matrix.rows : matrix.columns;
  // A table may consist of text.
  if (samples <= 0 || (features <= 0 && !description.is_table)) {
    throw input_error("{} holds no values: it has {} and {}; name another matrix, or export it again", name,
                      count_of(samples, "sample"), count_of(features, "feature"));
  }
  require_within_limits(name, samples, features);
  Axis& sample_axis = turned ? description.columns : description.rows;
  Axis& feature_axis = turned ? description.rows : description.columns;

  Dataset dataset{.name = name,
                  .format = description.format,
                  .samples = std::move(sample_axis.names),
                  .features = std::move(feature_axis.names),
                  .samples_in_columns = turned,
                  .is_table = description.is_table,
                  .names_column = description.names_column,
                  .annotations = description.annotations,
                  .ignored = description.ignored,
                  .content = description.content};
  if (!dataset.samples.empty())
    require_one_each(name, "sample names", std::ssize(dataset.samples), samples, "sample");
  if (!dataset.features.empty())
    require_one_each(name, "feature names", std::ssize(dataset.features), features, "feature");
  if (!dataset.is_table) drop_unused(sample_axis.annotations, samples, options);
  const auto is_bulky = [&](const Annotation& annotation) {
    return dataset.format != "memory" && (options.all_annotations || !is_long(annotation, samples));
  };
  require_room(name, samples,
               std::ranges::count_if(sample_axis.annotations, is_bulky) + (dataset.samples.empty() ? 0 : 1),
               features, memory_bytes);
  if (distributes && ids)
    dataset.distributed_samples = std::make_shared<DistributedNames>(comm, samples, ids->read);
  for (const Annotation& annotation : sample_axis.annotations) {
    CellColumn& column = dataset.metadata.emplace_back(is_long(annotation, samples)
                                                           ? CellColumn::from_parts(samples, annotation.read)
                                                           : annotation.read({}));
    column.name = valid_utf8(annotation.name);
    require_one_each(name, fmt::format("values of \"{}\"", column.name), column.size(), samples, "sample");
  }
  dataset.values = matrix.open(turned);
  if (options.wants_symbols) take_symbols(dataset, feature_axis);
  keep_feature_type(dataset, feature_axis, options);
  return dataset;
}

bool is_asked_for(const std::string& column, const ReadOptions& options) {
  const std::string text = valid_utf8(column);
  const auto means_it = [&](const std::string& name) {
    return !name.empty() && !find_name({&text, 1}, name).empty();
  };
  return means_it(options.id) || std::ranges::any_of(options.text_columns, means_it);
}

void require_within_limits(const std::string& name, Index samples, Index features) {
  if (samples > limits::samples || features > limits::features || samples * features > limits::values) {
    throw input_error(
        "{} declares {} of {}; the limits are {} samples, {} features and {} values, so split it or, if it "
        "is damaged, export it again",
        name, count_of(samples, "sample"), count_of(features, "feature"), with_commas(limits::samples),
        with_commas(limits::features), with_commas(limits::values));
  }
}

}  // namespace mmdkit
