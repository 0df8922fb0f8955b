// Which columns are the subjects and the strata.

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "data/cohort/assembly/features.hpp"
#include "data/cohort/design_columns.hpp"
#include "data/cohort/grouping.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/roles/roles.hpp"

namespace mmdkit {
namespace {

constexpr const char* subject_reason = "it is named like a subject or an id, and repeats";

/// The columns that no option gives a role. --ignore only says that a column is no feature, so it hides no
/// subjects.
std::vector<Factor> free_columns(const Pool& pool, std::span<const Factor> columns, CohortRequest request) {
  for (const Dataset& input : pool.inputs)
    request.ignore.insert(request.ignore.end(), input.ignored.begin(), input.ignored.end());
  std::erase_if(request.ignore, is_named_like_subject);
  request.where.clear();
  std::vector<std::string> taken = columns_with_roles(request);
  taken.insert(taken.end(), request.categorical.begin(), request.categorical.end());
  std::ranges::copy(typed_columns(request), std::back_inserter(taken));
  const NameFinder with_roles(taken);
  std::vector<Factor> free;
  for (const Factor& column : columns) {
    if (!with_roles.has(column.column) && column.levels.size() > 1) free.push_back(column);
  }
  return free;
}

bool compares_groups(const Pool& pool) { return pool.terms.empty() && pool.groups.levels.size() > 1; }

/// What the analysis compares: the terms, or else the groups. The test of two tables may have neither.
std::span<const Factor> compared(const Pool& pool) {
  return compares_groups(pool) ? std::span(&pool.groups, 1) : std::span(pool.terms);
}

bool is_nested(const Factor& column, std::span<const Factor> groupings) {
  return std::ranges::any_of(groupings,
                             [&](const Factor& groups) { return is_nested_like_subjects(column, groups); });
}

/// Cell types within a lineage, or stages within a disease, lie in one group each and are no replicates.
bool is_named_like_kind(std::string_view name) {
  const std::string key = name_key(name);
  const auto holds = [&](std::string_view word) { return key.find(word) != std::string::npos; };
  constexpr std::array words{"type",  "class", "cluster", "leiden", "louvain",
                             "annot", "stage", "grade",   "categor"};
  return hint_of(name) == NameHint::label || std::ranges::any_of(words, holds);
}

/// No choice drops a row, so one without a level gets a level: its own, or one that all such rows share.
Factor without_gaps(Factor column, bool share_level) {
  const Index known = std::ssize(column.levels);
  column.codes = column.codes.mapped([&](Index code) {
    if (code >= 0) return code;
    if (!share_level || std::ssize(column.levels) == known)
      column.levels.push_back(
          share_level ? "(missing)" : fmt::format("(missing {})", std::ssize(column.levels) - known + 1));
    return std::ssize(column.levels) - 1;
  });
  return column;
}

void set_role(const CohortRequest& request, const ColumnRole& role) {
  std::erase_if(request.choices->roles, [&](const ColumnRole& other) { return other.column == role.column; });
  request.choices->roles.push_back(role);
}

void note_confounding(const CohortRequest& request, const Factor& column, const Factor& groups, Role role) {
  set_role(request, {column.column, role, "each of its levels lies in one group"});
  request.choices->caveats.push_back(fmt::format(
      "{0} and {1} cannot be told apart, since no level of {1} lets them be compared: a difference may come "
      "from either.",
      groups.column.empty() ? "The inputs" : quoted_cell(groups.column), quoted_cell(column.column)));
}

void add_strata(Pool& pool, Factor strata, const std::string& column, CohortRequest& request) {
  pool.strata = std::move(strata);
  request.crosses_strata = !request.strata.empty();
  request.strata += (request.strata.empty() ? "" : ",") + column;
  request.choices->strata = request.strata;
}

/// The column that is named like subjects or ids and repeats, or null.
const Factor* likely_subjects(const Pool& pool, std::span<const Factor> columns) {
  const Factor inputs{
      .levels = std::vector<std::string>(pool.inputs.size()),
      .codes = PackedIndices::of(pool.rows(), [&](Index row) { return pool.origin(row).input; })};
  for (const NameHint hint : {NameHint::subject, NameHint::specimen, NameHint::key}) {
    for (const Factor& column : columns) {
      const bool is_id =
          column.column == pool.inputs.front().id_column && hint_of(column.column) != NameHint::subject;
      if ((is_id ? NameHint::specimen : hint_of(column.column)) != hint || holds_answers(column)) continue;
      // Two inputs may each number their own samples, so only subjects pair across them.
      const Crossing crossing(column, inputs);
      const Index repeats =
          crossing.rows - (hint == NameHint::subject ? std::ssize(column.levels) : crossing.units);
      if (10 * repeats < pool.rows()) continue;
      if (hint != NameHint::key || is_nested(column, compared(pool))) return &column;
    }
  }
  return nullptr;
}

/// Whether subjects lie in several groups, and are too few for a test of them to reject.
bool are_few_and_crossed(const Factor& subjects, const Factor& groups, double alpha) {
  // Swapping all pairs gives the observed statistic again, so k pairs allow no p-value below 2 / 2^k.
  const Crossing crossing(subjects, groups);
  return 2 * crossing.mixed_rows >= crossing.rows &&
         std::exp2(1.0 - static_cast<double>(subjects.levels.size())) > alpha;
}

void warn_about_replicates(Log& log, const Pool& pool, std::span<const Factor> free) {
  // Of several such columns the finest holds the subjects, since what else is known of each is nested too.
  const Factor* finest = nullptr;
  for (const Factor& column : free) {
    if (is_named_like_kind(column.column) || is_named_like_block(column.column) || is_measurement(column))
      continue;
    if (is_nested(column, compared(pool)) &&
        (finest == nullptr || column.levels.size() > finest->levels.size()))
      finest = &column;
  }
  if (finest == nullptr) return;
  log.warn(
      fmt::format("the {} come from only {} of {}, each of which lies in one group, but are tested as if "
                  "independent; if they are "
                  "replicates, give --subject {}",
                  count_of(pool.rows(), "row"), count_of(std::ssize(finest->levels), "level"),
                  quoted_cell(finest->column), shell_word(finest->column)));
}

void choose_subjects(Pool& pool, const Factor& column, bool may_add_strata, CohortRequest& request) {
  Factor subjects = without_gaps(column, /*share_level=*/false);
  const Crossing crossing(subjects, pool.groups);
  const bool has_groups = compares_groups(pool) && request.is_for_test;
  if (has_groups && crossing.mixed_rows == 0 && !crossing.has_units(2))
    return note_confounding(request, column, pool.groups, Role::subject);
  // A screen's perturbations are given to single cells, within each subject.
  const bool is_screen = !request.controls.empty() && 2 * crossing.mixed_rows >= crossing.rows;
  const bool are_few =
      crossing.units < crossing.rows && are_few_and_crossed(subjects, pool.groups, request.alpha);
  if (has_groups && (is_screen || are_few) && may_add_strata) {
    set_role(request, {column.column, Role::subject,
                       is_screen ? "each of them holds several groups" : "they are too few to test"});
    request.choices->caveats.push_back(fmt::format(
        "The finding holds in these subjects only: the rows were compared within each of the {} of {}.",
        count_of(std::ssize(column.levels), "level"), quoted_cell(column.column)));
    add_strata(pool, without_gaps(column, /*share_level=*/true), column.column, request);
  } else if (pool.strata.empty() || Crossing(subjects, pool.strata).mixed_rows == 0) {
    set_role(request, {column.column, Role::subject, subject_reason});
    request.subject = request.choices->subject = column.column;
    pool.subjects = std::move(subjects);
  } else {
    set_role(request, {column.column, Role::subject, "its levels span the strata"});
    request.choices->caveats.push_back(
        fmt::format("Rows of one {} count as independent, since some lie in several strata; to allow for "
                    "them, give --subject {} "
                    "in place of --strata.",
                    quoted_cell(column.column), shell_word(column.column)));
  }
}

void choose_batch(Pool& pool, const Factor& column, CohortRequest& request) {
  const Factor batches = without_gaps(column, /*share_level=*/true);
  Factor strata = pool.strata.empty() ? batches : crossed(pool.strata, batches);
  for (const Factor& groups : compared(pool)) {
    if (Crossing(strata, groups).mixed_rows == 0)
      return note_confounding(request, column, groups, Role::batch);
  }
  if (!pool.subjects.empty() && Crossing(pool.subjects, batches).mixed_rows > 0)
    return set_role(request,
                    {column.column, Role::batch, "a subject spans its levels, so they are no strata"});
  set_role(request, {column.column, Role::batch, "it is named like a batch"});
  add_strata(pool, std::move(strata), column.column, request);
}

/// Subjects that are given as strata allow no conclusion about other subjects, though they are enough for
/// one.
void warn_of_subjects_as_strata(Log& log, const Pool& pool, const CohortRequest& request) {
  if (!compares_groups(pool) || !request.controls.empty() || !is_named_like_subject(pool.strata.column))
    return;
  const Crossing crossing(pool.strata, pool.groups);
  if (crossing.units == crossing.rows || are_few_and_crossed(pool.strata, pool.groups, request.alpha)) return;
  log.warn(fmt::format(
      "the rows of one {0} are tested as if independent, so the finding holds in these subjects only; "
      "to speak for others, give --subject {1} in place of --strata",
      quoted_cell(pool.strata.column), shell_word(pool.strata.column)));
}

}  // namespace

void choose_design(Log& log, Pool& pool, std::span<const Factor> columns, CohortRequest& request) {
  const std::vector<Factor> free = free_columns(pool, columns, request);
  const bool may_add_strata = request.strata.empty();
  const Factor* subjects = request.subject.empty() ? likely_subjects(pool, free) : nullptr;
  if (subjects != nullptr) choose_subjects(pool, *subjects, may_add_strata, request);
  if (!request.is_for_test) return;
  for (const Factor& column : free) {
    if (may_add_strata && is_named_like_block(column.column) && !holds_fractions(column))
      choose_batch(pool, column, request);
  }
  if (!request.subject.empty()) return;
  // Decoys are tested one by one, and so cannot become the subjects, but they may be replicates all the same.
  CohortRequest without_decoys = request;
  without_decoys.decoys.clear();
  warn_about_replicates(log, pool, free_columns(pool, columns, without_decoys));
  warn_of_subjects_as_strata(log, pool, request);
}

void keep_independent_rows(Log& log, Pool& pool, const CohortRequest& request) {
  if (request.chooses() && request.subject.empty()) {
    std::vector<Factor> columns = free_columns(pool, metadata_factors(pool, request.read), request);
    // An id of rows that repeats, or any id that repeats on one side only, is a fault for the analysis to
    // find.
    std::erase_if(columns, [&](const Factor& column) {
      const Crossing crossing(column, pool.groups);
      return name_key(column.column) == "id" || !crossing.has_units(2) ||
             !std::ranges::equal(crossing.rows_in, crossing.units_in, std::greater());
    });
    const Factor* subjects = likely_subjects(pool, columns);
    if (subjects == nullptr || are_few_and_crossed(*subjects, pool.groups, request.alpha)) return;
    set_role(request, {subjects->column, Role::subject, subject_reason});
    request.choices->subject = subjects->column;
    pool.subjects = without_gaps(*subjects, /*share_level=*/false);
  }
  if (pool.subjects.empty()) return;
  keep_replicates(log, pool, 1, request.seed);
  if (request.choices == nullptr) return;
  request.choices->options = {{"subject", pool.subjects.column}};
  request.choices->caveats.push_back(fmt::format(
      "One row of each {} was drawn at random from each side, since its others are not independent of it.",
      quoted_cell(pool.subjects.column)));
}

}  // namespace mmdkit
