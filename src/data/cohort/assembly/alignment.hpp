#pragma once

#include "base/log.hpp"
#include "data/cohort/cohort_request.hpp"
#include "data/cohort/pool.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Sets the pool's features to those that all inputs share, in the order of the first input.
///
/// Inputs that name their features are aligned by pair_names. A name that one of them repeats is left out,
/// unless all list the same names in the same order. Otherwise they are aligned by position, and must be of
/// one width.
void align_features(Log& log, Pool& pool, const ReadOptions& options);

/// Collective. Replaces the name of a category in a list of features by its 0/1 features: the `levels` like
/// clinic=north, or columns like clinic_north, as pandas.get_dummies makes them.
void add_listed_indicators(const Communicator& comm, const Pool& pool, std::span<const std::string> levels,
                           std::vector<std::string>& listed);

/// Keeps the features that `names` lists, in the order that they had. `file` is for messages, and `option`
/// for the account. Returns which were kept.
std::vector<bool> keep_listed_features(Log& log, Pool& pool, const std::string& file,
                                       std::span<const std::string> names,
                                       std::string_view option = "features");

/// Throws a usage error for what a Gram matrix does not allow: several inputs, or changes to its values.
void check_gram_request(const CohortRequest& request);

/// Makes the pool's columns follow its rows: by name if they bear the rows' names, and otherwise by position.
/// Throws an input error unless the matrix is square.
void take_gram_columns(Pool& pool, const CohortRequest& request);

/// Collective. Throws an input error unless the values are symmetric, to five digits, and could be a kernel.
void check_gram_values(const Context& context, const Pool& pool, const CohortRequest& request);

/// Collective. Warns if the rows of an input seem to hold their distances to each other, and not features.
void warn_about_distances(const Context& context, const Dataset& input);

}  // namespace mmdkit
