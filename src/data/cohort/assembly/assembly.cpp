#include "data/cohort/assembly/assembly.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/assembly/alignment.hpp"
#include "data/cohort/design_columns.hpp"
#include "data/cohort/factors.hpp"
#include "data/cohort/grouping.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/roles/roles.hpp"
#include "data/cohort/summary_rows.hpp"
#include "data/prepare/preparation.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

void check_ignored_columns(const Pool& pool, const CohortRequest& request) {
  std::vector<std::string> names;
  for (const Dataset& input : pool.inputs) {
    std::ranges::move(column_names(input.metadata), std::back_inserter(names));
    names.insert(names.end(), input.passed_over.begin(), input.passed_over.end());
  }
  const NameFinder columns(names);
  for (const std::string& name : request.ignore) {
    if (columns.has(name)) continue;
    throw usage_error("{}: --ignore names \"{}\", but there is no such column; `mmdkit inspect` lists them",
                      pool.name(), name);
  }
}

void require_values(const Pool& pool) {
  for (const Dataset& input : pool.inputs) {
    if (input.values->columns() > 0) continue;
    throw input_error(
        "{}: there is no column of numbers, only {}; make text columns features with --categorical, or "
        "check --separator",
        input.name, quoted_list(column_names(input.metadata)));
  }
}

/// With several groups an empty one is left to the analysis, which passes over it.
void require_groups(const Pool& pool, CohortRequest::Grouping grouping) {
  if (grouping == CohortRequest::Grouping::several) return;
  for (Index level = 0; level < std::ssize(pool.groups.levels); ++level) {
    if (!pool.groups.rows_of(level).empty()) continue;
    throw input_error("{}: no sample of \"{}\" is left; check --where, --missing and the metadata",
                      pool.name(), pool.groups.levels[level]);
  }
}

/// A list that keeps thousands of features, or most, is a filter, and leaves the totals much as they were.
void warn_about_totals(Log& log, const std::vector<bool>& kept, const CohortRequest& request) {
  constexpr std::array within_sample{Transform::cpm, Transform::cp10k, Transform::proportions,
                                     Transform::clr, Transform::rank,  Transform::quantile};
  const auto& transforms = request.preparation.transforms;
  const auto transform = std::ranges::find_first_of(transforms, within_sample);
  const Index count = std::ranges::count(kept, true);
  if (transform == transforms.end() || !request.subset_file.empty() || count >= 5000 ||
      2 * count > std::ssize(kept))
    return;
  log.warn(
      fmt::format("--features comes before --transform {}, so each sample's {} come from the subset of {} "
                  "alone, which hides a "
                  "change that they share; give the list as --subset, which comes after",
                  transform_names[*transform],
                  *transform == Transform::rank || *transform == Transform::quantile ? "ranks" : "totals",
                  count_of(count, "feature")));
}

/// Categories stand beside numbers only where nothing treats a row as a whole, or takes the logarithm of 0.
bool admits_categories(const CohortRequest& request) {
  const auto keeps_columns_apart = [](Transform step) {
    return step == Transform::zscore || step == Transform::zscore_numbers || step == Transform::log1p;
  };
  return request.grouping != CohortRequest::Grouping::one && !request.preparation.floor &&
         (request.distance == Distance::euclidean || request.distance == Distance::manhattan) &&
         std::ranges::all_of(request.preparation.transforms, keeps_columns_apart);
}

/// Gives the other inputs' columns of metadata the names that they have in the first.
void name_metadata_alike(std::span<Dataset> inputs) {
  const std::vector<std::string> names = column_names(inputs.front().metadata);
  for (Dataset& other : inputs.subspan(1)) {
    const std::vector<Index> partners = pair_names(names, column_names(other.metadata));
    for (std::size_t j = 0; j < names.size(); ++j) {
      if (partners[j] >= 0) other.metadata[partners[j]].name = names[j];
    }
  }
}

/// Takes a request from its parts to the pool's rows and features. All methods are collective.
class Assembler {
 public:
  Assembler(const Context& context, CohortParts& parts, CohortRequest& request)
      : context_(context), log_(*context.log), parts_(parts), request_(request) {}

  Pool assemble() {
    take_columns();
    std::ranges::for_each(parts_.inputs, choose_names_column);
    const ListedSamples listed = join_sheets(context_, parts_.inputs, parts_.sheets);
    parts_.sheets.clear();
    alone([&] { add_typed_features(work_, parts_.inputs, request_); });
    hear_cancel();
    Pool pool(std::move(parts_.inputs));
    take_rows(pool, listed);
    hear_cancel();
    take_features(pool);
    if (request_.choices != nullptr) record_options(pool);
    return pool;
  }

 private:
  /// For a step that every rank takes by itself, and that may be cancelled on one alone.
  void alone(const std::function<void()>& step) { context_.comm.all_or_none(step); }

  /// With millions of rows, each step that goes through their names takes a good part of a second.
  void hear_cancel() {
    alone([&] { work_.update(); });
  }

  void take_columns() {
    const std::vector<std::string> text_columns = metadata_columns(request_, parts_.sheets);
    for (Dataset& input : parts_.inputs) {
      if (input.values->rows() == 0) throw input_error("{}: it holds no samples; check the file", input.name);
      take_named_columns(context_.comm, input, request_.read.id, text_columns);
    }
    if (!request_.read.as_is) name_metadata_alike(parts_.inputs);
    find_spare_columns(text_columns);
    if (!request_.chooses()) return;
    for (Dataset& input : parts_.inputs) {
      if (input.format == "phylip" && !request_.is_gram)
        throw usage_error("{}: it holds distances, and no features; give --distance precomputed", input.name);
      refuse_second_logarithm(context_, input, request_);
      for (const std::string& type : input.other_feature_types)
        request_.choices->roles.push_back({type, Role::metadata, "it is another type of feature"});
      offer_ids_as_subjects(input, request_);
    }
    if (!request_.is_gram) {
      for (const std::string& name : set_numbers_aside(context_, parts_.inputs, request_, spare_.listed)) {
        if (find_name(spare_.names, name).empty()) spare_.names.push_back(name);
      }
      kind_ = kind_of_features(context_, parts_.inputs);
    }
    spare_.takes_amounts = kind_ == FeatureKind::measurements;
    spare_.takes_categories = spare_.takes_amounts && admits_categories(request_);
    alone([&] { choose_numbers(work_, parts_.inputs, spare_, request_); });
  }

  void find_spare_columns(std::span<const std::string> text_columns) {
    const bool takes_all = asks_for_all_categories(request_);
    for (const Dataset& input : parts_.inputs) {
      // Another input may spell a name in another way, but within one, Q1.1 and Q11 are two columns.
      std::vector<std::string> taken = spare_.names;
      taken.insert(taken.end(), text_columns.begin(), text_columns.end());
      std::ranges::copy(typed_columns(request_), std::back_inserter(taken));
      if (!takes_all) taken.insert(taken.end(), input.annotations.begin(), input.annotations.end());
      NameSet seen;
      for (const std::string& name : spare_columns(input, taken)) {
        if (seen.insert(name)) spare_.names.push_back(name);
      }
    }
    spare_.listed = parts_.listed_features;
    if (takes_all) request_.categorical = std::exchange(spare_.names, {});
    if (!request_.read.as_is || request_.choices == nullptr || spare_.names.empty() ||
        !request_.column.empty())
      return;
    log_.warn(fmt::format(
        "columns of text are not used: {}; --categorical makes them features, and --ignore silences this",
        quoted_list(spare_.names, 30)));
  }

  void take_rows(Pool& pool, const ListedSamples& listed) {
    check_ignored_columns(pool, request_);
    leave_out_summary_rows(pool);
    group_rows(log_, pool, request_);
    hear_cancel();
    drop_unlisted_columns(log_, pool, listed);
    require_groups(pool, request_.grouping);
    if (request_.chooses()) {
      const bool has_use = heeds_subjects(request_) || !spare_.names.empty();
      const std::vector<Factor> columns =
          has_use ? metadata_factors(pool, request_.read) : std::vector<Factor>();
      if (heeds_subjects(request_)) choose_design(log_, pool, columns, request_);
      alone([&] { choose_categories(work_, log_, pool, columns, spare_, request_); });
      for (Factor& term : pool.terms)
        term.is_declared = term.is_declared || (is_named_like_design(term.column) && !holds_fractions(term));
    }
    hear_cancel();
    if (request_.is_gram) return;
    for (const Dataset& input : pool.inputs) {
      if (request_.chooses() && request_.read.samples_in == SamplesIn::automatic)
        refuse_genes_as_samples(input);
      if (request_.column.empty()) warn_about_names(log_, input, /*ids_may_repeat=*/!pool.subjects.empty());
      if (request_.is_for_test) warn_about_distances(context_, input);
    }
    if (pool.subjects.empty()) warn_of_same_samples(log_, pool.inputs);
  }

  void take_features(Pool& pool) {
    const Index numbers = pool.inputs.front().values->columns();
    alone([&] { add_indicators(work_, log_, pool, request_); });
    const std::vector<std::string>& names = pool.inputs.front().features;
    const std::vector<std::string> levels(names.begin() + std::min(numbers, std::ssize(names)), names.end());
    require_values(pool);
    if (request_.is_gram) return take_gram_columns(pool, request_);
    align_features(log_, pool, request_.read);

    const auto is_prepared = [](const Dataset& input) {
      return input.content == Content::prepared || input.content == Content::logarithms;
    };
    const bool may_transform = request_.chooses() && !request_.preparation.is_named;
    // The totals of counts are those of all features, so a list of some comes after them.
    if (may_transform && kind_ == FeatureKind::counts && levels.empty() &&
        choose_normalisation(context_, pool, request_) && parts_.subset.empty()) {
      std::swap(parts_.subset, parts_.listed_features);
      std::swap(request_.subset_file, request_.features_file);
    }
    const bool has_list = !parts_.listed_features.empty();
    if (has_list) {
      add_listed_indicators(context_.comm, pool, levels, parts_.listed_features);
      warn_about_totals(
          log_, keep_listed_features(log_, pool, request_.features_file, parts_.listed_features), request_);
    }
    if (!request_.column.empty())
      keep_listed_features(log_, pool, "--column", std::span(&request_.column, 1));
    warn_of_nested_clades(log_, pool.name(), pool.features());

    const NameSet is_level(levels);
    const Index indicators =
        levels.empty() ? 0 : std::ranges::count_if(pool.features(), [&](const std::string& name) {
          return is_level.contains(name);
        });
    const bool has_units =
        kind_ == FeatureKind::measurements || kind_ == FeatureKind::series || (has_list && indicators > 0);
    if (request_.chooses() && has_units && !has_list)
      refuse_copied_groups(context_, pool, indicators, request_);
    if (may_transform && has_units && std::ranges::none_of(pool.inputs, is_prepared))
      choose_scaling(context_, pool, indicators, request_);
  }

  void record_options(const Pool& pool) const {
    const auto unless_empty = [](const std::string& text) { return text.empty() ? Value() : Value(text); };
    Value::List transforms;
    for (const Transform step : request_.preparation.transforms)
      transforms.emplace_back(transform_names[step]);
    request_.choices->options = {{"ignore", request_.ignore},
                                 {"categorical", request_.categorical},
                                 {"type", request_.types},
                                 {"strata", unless_empty(pool.strata.empty() ? "" : request_.strata)},
                                 {"subject", unless_empty(pool.subjects.empty() ? "" : request_.subject)},
                                 {"transform", transforms},
                                 {"features", unless_empty(request_.features_file)},
                                 {"subset", unless_empty(request_.subset_file)}};
    if (!pool.inputs.front().other_feature_types.empty())
      request_.choices->options.set("feature_type", "Gene Expression");
  }

  const Context& context_;
  LocalWork work_{context_};
  Log& log_;
  CohortParts& parts_;
  CohortRequest& request_;
  SpareColumns spare_;
  FeatureKind kind_ = FeatureKind::profiles;
};

}  // namespace

Pool assemble_pool(const Context& context, CohortParts& parts, CohortRequest& request) {
  return Assembler(context, parts, request).assemble();
}

Cohort assemble_cohort(const Context& context, CohortParts parts, CohortRequest& request) {
  Pool pool = assemble_pool(context, parts, request);
  const std::vector<std::uint64_t> checksums = prepare_values(context, pool, request, parts.subset);
  if (request.is_gram) check_gram_values(context, pool, request);
  require_groups(pool, request.grouping);
  return std::move(pool).finish(context.comm, checksums, request.hashes_zeros ? 1 : 2);
}

}  // namespace mmdkit
