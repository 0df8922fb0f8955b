#include "analyses/associate/term_tests.hpp"
#include "base/exact_sum.hpp"
#include "kernel/algebra/dense.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::associate {
namespace {

/// The projection on the vectors that have these coordinates in a basis Y, from Y K Y'.
Projection projection_on(const Basis& coordinates, const Matrix& gram) {
  Projection found{0.0, coordinates.size()};
  std::vector<double> image(gram.rows());
  for (Index k = 0; k < coordinates.size(); ++k) {
    multiply_vector(gram.view(), coordinates[k].data(), image.data());
    found.ss += std::inner_product(image.begin(), image.end(), coordinates[k].begin(), 0.0);
  }
  return found;
}

/// The vectors of a basis, times a weight for each unit.
Matrix weighted(const Basis& basis, std::span<const double> weights) {
  Matrix product(basis.view());
  for (Index k = 0; k < basis.size(); ++k)
    std::ranges::transform(basis[k], weights, product.row(k).begin(), std::multiplies());
  return product;
}

}  // namespace

FlippedTerms::FlippedTerms(const ModelSpaces& spaces, const Classes& blocks, const TermDraws& draws,
                           WantedSums& wanted)
    : spaces_(spaces), blocks_(blocks), draws_(draws) {
  for (const DesignSpace& space : spaces.spaces) wanted.products.push_back(space.basis().view());
  wanted.forms = vectors_from(0);
}

std::vector<MatrixView> FlippedTerms::vectors_from(Index first) {
  vectors_.clear();
  std::vector<MatrixView> views;
  if (draws_.draws == 0) return views;
  for (Index i = first; i < std::min(first + terms_in_pass, std::ssize(draws_.terms)); ++i)
    views.push_back(vectors_.emplace_back(spaces_.vectors_of(draws_.terms[i])).view());
  return views;
}

std::vector<Projection> FlippedTerms::wholes(const UnitSums& sums) const {
  std::vector<Projection> found;
  for (const DesignSpace& space : spaces_.spaces) {
    const Matrix& products = sums.products[found.size()];
    const Basis& basis = space.basis();
    Projection& whole = found.emplace_back(Projection{0.0, space.freedom()});
    for (Index k = space.indicators(); k < basis.size(); ++k)
      whole.ss += std::inner_product(basis[k].begin(), basis[k].end(), products.row(k).begin(), 0.0);
  }
  return found;
}

std::vector<TermSums> FlippedTerms::test(const Context& context, UnitSums sums,
                                         std::span<const std::vector<double>> variances, double rounding) {
  std::vector<std::array<Image, 2>> images;
  for (const DesignSpace& space : spaces_.spaces) {
    const Basis& basis = space.basis();
    images.push_back({Image(basis, std::move(sums.products[images.size()])),
                      Image(basis, weighted(basis, variances[images.size()]))});
  }

  const std::string key = "flipped terms";
  auto found = context.recall<std::vector<TermSums>>(key).value_or(std::vector<TermSums>());
  const Context part = context.within("flips/");
  while (found.size() < draws_.terms.size()) {
    const Index first = std::ssize(found);
    if (first > 0 && draws_.draws > 0)
      sums.forms = draws_.kernel.add_up(part, "forms", {.forms = vectors_from(first)}).forms;
    for (Index i = 0; i < terms_in_pass && found.size() < draws_.terms.size(); ++i) {
      const Index term = draws_.terms[first + i];
      const DesignSpace& space = spaces_.of(term);
      const Index which = &space - spaces_.spaces.data();
      const Matrix& gram = images[which].front().gram;
      TermSums& own = found.emplace_back(
          TermSums{projection_on(spaces_.own[term], gram), projection_on(spaces_.alone[term], gram)});
      if (draws_.draws == 0) continue;
      FlipForms forms(blocks_.count(), sums.forms[i],
                      projection_on(spaces_.own[term], images[which].back().gram).ss);
      forms.adjust(blocks_, vectors_[i], space.basis(), images[which], space.indicators(),
                   space.adjustment(context, term));
      const auto df = static_cast<double>(own.own.df);
      own.evidence =
          forms.test(part.within(fmt::format("{}/", i)), draws_.draws, draws_.seed, rounding * (df + 1.0));
    }
    part.journal.forget_all();
    end_stage(context, key, [&] { return to_bytes(found); });
  }
  vectors_.clear();
  return found;
}

}  // namespace mmdkit::associate
