#pragma once

#include "analyses/match/evidence/shared_rows.hpp"
#include "analyses/match/pairing/constraints.hpp"
#include "analyses/match/summaries/prepared_table.hpp"

namespace mmdkit::matching {

/// Pairs the levels of each recoding afresh, and lists those that stay doubtful.
///
/// Levels that are pinned, or spelt alike, keep their partners. For the others, the cost of a pair is a
/// chi-square: of their proportions, and of the means that the other matched columns have in their rows. Rows
/// of equal ids count too, if they bear out some recoding. The pairs are those of the least total, and one is
/// doubtful if the best assignment without it costs little more, or if it fits badly itself.
///
/// A suggested recoding becomes a match if rows of equal ids bear it out.
void check_recodings(const Context& context, MatchResult& result, const PreparedTable& a,
                     const PreparedTable& b, const EvidenceRows& rows, const Constraints& constraints);

/// Makes doubtful the levels of a recoding that are neither pinned nor spelt alike, as when its test rejects.
void doubt_inferred_levels(Match& match, const KnownConversion& known);

}  // namespace mmdkit::matching
