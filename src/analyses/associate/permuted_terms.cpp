#include "analyses/associate/term_tests.hpp"

namespace mmdkit::associate {
namespace {

/// The subspaces of only so many terms are held over the units at one time.
constexpr Index terms_held = 4;

/// The order of some items in a draw. All terms get the same draws, so that their order does not matter.
std::vector<Index> order_of(const Classes& classes, std::uint64_t seed, Index draw) {
  return draw == 0 ? indices({0, classes.items()}) : classes.shuffled(Stream(seed, "association", draw));
}

/// A term's residual can be permuted if each unit is a carrier. Otherwise it differs between the units of
/// one, and the term alone is permuted.
const Basis& permuted_part(const ModelSpaces& spaces, Index term, const Classes& carriers) {
  return carriers.count() == carriers.items() ? spaces.own[term] : spaces.alone[term];
}

/// What it takes to permute one term.
class TermPermuter {
 public:
  /// Collective.
  TermPermuter(const Context& context, const ModelSpaces& spaces, Index term)
      : centring_(spaces.model.centring_of(term)),
        carriers_(spaces.model.carriers_of(term)),
        first_units_(carriers_.firsts()),
        groups_(items_at(centring_.of, first_units_)),
        source_(spaces.of(term).basis().vectors_at(permuted_part(spaces, term, carriers_))),
        others_(spaces.of(term).basis().vectors_at(spaces.of(term).adjustment(context, term))) {}

  /// The term with its carriers in another order, less its projection on all that it is adjusted for.
  [[nodiscard]] Basis draw(std::uint64_t seed, Index number) const {
    const std::vector<Index> order = order_of(groups_, seed, number);
    Basis basis(carriers_.items(), source_.size());
    std::vector<double> column(carriers_.items());
    for (Index k = 0; k < source_.size(); ++k) {
      std::ranges::transform(carriers_.of, column.begin(), [&, source = source_[k]](Index carrier) {
        return source[first_units_[order[carrier]]];
      });
      if (carriers_.count() < carriers_.items()) centring_.centre(column);
      basis.add(column, &others_);
    }
    return basis;
  }

 private:
  const Classes& centring_;
  Classes carriers_;
  std::vector<Index> first_units_;
  /// Each carrier's class of the centring.
  Classes groups_;
  Basis source_;
  Basis others_;
};

}  // namespace

// All draws divide the same variation, so F rises with `ss`. A draw that has other degrees of freedom is
// given the `ss` at which the observed term would have its F.
TermSums PermutedTerm::test(Projection residual, double rounding) const {
  const Projection observed = draws.front();
  if (draws.size() == 1) return {observed, alone};
  const auto df = static_cast<double>(observed.df);
  const auto residual_df = static_cast<double>(residual.df);
  const double left = residual.ss + observed.ss;
  NullDraws null{.tolerance = rounding * (df + 1.0)};
  for (const Projection& draw : draws) {
    const auto own_df = static_cast<double>(draw.df);
    const double explained = draw.ss * df * std::max(residual_df + df - own_df, 1.0);
    const double unexplained = std::max(left - draw.ss, 0.0) * own_df * residual_df;
    null.statistics.push_back(
        draw.df == observed.df || draw.df == 0 ? draw.ss : left * (explained / (explained + unexplained)));
  }
  return {observed, alone, {DrawPlan::random(std::ssize(draws) - 1), null}};
}

std::vector<PermutedTerm> permute_terms(const Context& context, const ModelSpaces& spaces,
                                        const TermDraws& draws, Index features,
                                        std::vector<Projection>& wholes) {
  // The subspaces are, for each term, its draws and then the term alone; and last all terms in each space.
  const Index each = draws.draws + 2;
  const Index of_terms = each * std::ssize(draws.terms);
  std::vector<Index> widths;
  for (const Index term : draws.terms)
    widths.push_back(permuted_part(spaces, term, spaces.model.carriers_of(term)).size());
  std::vector<Basis> all_terms;
  for (const DesignSpace& space : spaces.spaces)
    all_terms.push_back(space.span_of(context, indices({0, std::ssize(spaces.model.terms)})));
  std::vector<TermPermuter> ready;
  Index first_ready = 0;

  Subspaces subspaces{of_terms + std::ssize(all_terms)};
  subspaces.width = [&](Index space) {
    if (space >= of_terms) return all_terms[space - of_terms].size();
    return space % each == each - 1 ? spaces.alone[draws.terms[space / each]].size() : widths[space / each];
  };
  subspaces.basis = [&](Index space) {
    if (space >= of_terms)
      return spaces.spaces[space - of_terms].basis().vectors_at(all_terms[space - of_terms]);
    const Index term = draws.terms[space / each];
    return space % each == each - 1 ? spaces.of(term).basis().vectors_at(spaces.alone[term])
                                    : ready[space / each - first_ready].draw(draws.seed, space % each);
  };
  subspaces.make_ready = [&](Index first) {
    first_ready = first / each;
    ready.clear();
    const Index end = std::min(first_ready + terms_held, std::ssize(draws.terms));
    for (Index i = first_ready; i < end; ++i) ready.emplace_back(context, spaces, draws.terms[i]);
    return end * each < of_terms ? end * each : subspaces.count;
  };
  const std::vector<Projection> found = draws.kernel.project(context, subspaces, features);
  wholes.assign(found.begin() + of_terms, found.end());
  std::vector<PermutedTerm> terms;
  for (auto first = found.begin(); first < found.begin() + of_terms; first += each)
    terms.push_back({{first, first + each - 1}, first[each - 1]});
  return terms;
}

PermutedTerm permute_levels(const Context& context, const Classes& levels, const TermDraws& draws,
                            Index features, Projection intercept) {
  const Classes all = Classes::all_in_one(levels.items());
  const Subspaces subspaces{
      .count = draws.draws + 1,
      .width = [](Index /*draw*/) { return Index{1}; },
      .classes = [&](Index draw) { return Classes(items_at(levels.of, order_of(all, draws.seed, draw))); }};
  std::vector<Projection> found = draws.kernel.project(context, subspaces, features);
  for (Projection& draw : found) draw = draw - intercept;
  return {found, found.front()};
}

Index permuted_vectors(const TermModel& model) {
  return std::min(model.tested, terms_held) * (model.width() + 6);
}

}  // namespace mmdkit::associate
