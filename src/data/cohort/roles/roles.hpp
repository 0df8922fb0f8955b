#pragma once

#include "data/cohort/cohort_request.hpp"
#include "data/cohort/pool.hpp"
#include "parallel/rounds.hpp"

// The steps that give columns their roles and choose the preparation, in the order in which assemble_pool
// takes them. Each writes its choice into the request, as if an option had asked for it, and says why in the
// request's `choices`. They are for a request that `chooses()`, and those that take a Context are collective.

namespace mmdkit {

/// What the features of all inputs are, which decides how they are prepared.
enum class FeatureKind {
  measurements,  ///< They may have unlike units, and text beside them holds categories.
  series,  ///< They are many, with one stem. They may have unlike units, but text only describes the samples.
  profiles,  ///< Genes, pixels or an embedding, which share a unit.
  counts,    ///< Profiles of raw counts.
};

/// More numbers than this in a row are a profile.
inline constexpr Index most_measurements = 200;

/// In a long row, such as one of the counts of words, a name tells only near the ends, where metadata stand.
inline bool is_near_an_end(Index column, Index width) {
  return width <= most_measurements || column < 20 || column >= width - 20;
}

/// Whether repeated subjects would change the result: a test's level, or the interval of an outcome's mean.
inline bool heeds_subjects(const CohortRequest& request) {
  return request.is_for_test || !request.outcome.empty();
}

/// Turns the features that count the rows, or are named like no measurement, into metadata, unless `listed`
/// or an option asks for them. Returns their names.
std::vector<std::string> set_numbers_aside(const Context& context, std::span<Dataset> inputs,
                                           const CohortRequest& request, std::span<const std::string> listed);

/// Makes ids that repeat, or that are named like subjects, a column of metadata too.
void offer_ids_as_subjects(Dataset& input, const CohortRequest& request);

FeatureKind kind_of_features(const Context& context, std::span<const Dataset> inputs);

/// The columns that nothing has given a role yet.
struct SpareColumns {
  std::vector<std::string> names;
  /// The names under --features, which decide by themselves if there are any.
  std::vector<std::string> listed;
  /// Whether amounts become features, and whether categories and truth values do, unless a name rules it out.
  bool takes_amounts = false;
  bool takes_categories = false;
};

/// Gives the type `number` to the spare columns of amounts and of truth values, and makes the other listed
/// ones categories.
void choose_numbers(LocalWork& work, std::span<const Dataset> inputs, SpareColumns& spare,
                    CohortRequest& request);

/// Sets the pool's subjects and strata from the columns that are named like them. `columns` are its
/// metadata_factors. Warns of one that is nested in the groups as subjects are, though its name does not say
/// so.
void choose_design(Log& log, Pool& pool, std::span<const Factor> columns, CohortRequest& request);

/// For an analysis that knows no subjects: keeps one row of each in each group, so that the rows are
/// independent.
void keep_independent_rows(Log& log, Pool& pool, const CohortRequest& request);

/// Gives the remaining spare columns their roles, and lists the categories in the request. Throws an input
/// error for one that copies the groups.
void choose_categories(LocalWork& work, Log& log, const Pool& pool, std::span<const Factor> columns,
                       const SpareColumns& spare, CohortRequest& request);

/// Normalises the pool's counts, thins them if the groups' depths differ, and leaves out the rows without
/// any. Returns false if they prove to be no counts.
bool choose_normalisation(const Context& context, Pool& pool, CohortRequest& request);

/// Standardises the pool's features if they have unlike units. The last `indicators` of them stand for
/// categories.
void choose_scaling(const Context& context, const Pool& pool, Index indicators, CohortRequest& request);

/// Throws an input error for a number that copies the groups or numbers their subjects, unless an option asks
/// for it.
void refuse_copied_groups(const Context& context, const Pool& pool, Index indicators,
                          const CohortRequest& request);

/// Throws an input error if the transforms would take the logarithm of logarithms.
void refuse_second_logarithm(const Context& context, const Dataset& input, const CohortRequest& request);

}  // namespace mmdkit
