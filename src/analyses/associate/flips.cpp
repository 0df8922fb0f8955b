#include "analyses/associate/flips.hpp"

#include "data/sources/row_source.hpp"
#include "engine/block_forms.hpp"
#include "inference/driver.hpp"
#include "kernel/algebra/dense.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::associate {
namespace {

/// A thread takes this many draws in one matrix product.
constexpr Index draws_at_once = 2 * dense_step;

Matrix padded_zeros(Index rows, Index columns) {
  return zero_matrix(round_up(rows, dense_step), round_up(columns, dense_step));
}

/// s'As for each column s of the signs.
std::array<double, draws_at_once> forms_of(const Matrix& form, const Matrix& signs) {
  Matrix product = zero_matrix(signs.rows(), draws_at_once);
  add_transposed_product(form.view(), signs.view(), product.view());
  std::array<double, draws_at_once> sums{};
  for (Index block = 0; block < signs.rows(); ++block) {
    for (Index draw = 0; draw < draws_at_once; ++draw)
      sums[draw] += signs(block, draw) * product(block, draw);
  }
  return sums;
}

/// A column of signs for each of the draws. Where all patterns are taken, a draw's number is its pattern.
Matrix signs_of(Range numbers, Index blocks, bool takes_all, std::uint64_t seed) {
  Matrix signs = padded_zeros(blocks, draws_at_once);
  for (Index number = numbers.begin; number < numbers.end; ++number) {
    Stream random(seed, "signs", number);
    std::uint64_t bits = 0;
    for (Index block = 0; block < blocks; ++block, bits >>= 1) {
      if (block % 64 == 0 && number > 0) bits = takes_all ? number : random.bits();
      signs(block, number - numbers.begin) = 1.0 - static_cast<double>(2 * (bits & 1));
    }
  }
  return signs;
}

}  // namespace

double effective_units(std::span<const double> parts) {
  const double sum = total(parts);
  double squares = 0.0;
  for (const double part : parts) squares += (part / sum) * (part / sum);
  return 1.0 / squares;
}

Classes random_blocks(const Classes& independent, std::uint64_t seed) {
  if (independent.count() <= most_blocks) return independent;
  std::vector<Index> blocks = indices({0, independent.count()});
  for (Index& block : blocks) block %= most_blocks;
  Stream(seed, "blocks").shuffle(std::span(blocks));
  return Classes(items_at(blocks, independent.of));
}

Image::Image(const Basis& basis, Matrix given)
    : products(std::move(given)), gram(zero_matrix(basis.size(), round_up(basis.size(), dense_step))) {
  for (Index k = 0; k < basis.size(); ++k)
    multiply_vector(basis.view(), products.row(k).data(), gram.row(k).data());
}

Evidence::Evidence(const DrawPlan& plan, const NullDraws& null)
    : draws(plan.count), exact(plan.exact), p_value(null.p_value()) {
  const double top = least_tie(std::ranges::max(null.statistics), null.tolerance);
  const auto ties = std::ranges::count_if(null.statistics, [top](double value) { return value >= top; });
  smallest_p_value = static_cast<double>(ties) / static_cast<double>(draws);
}

Verdict Evidence::verdict(double alpha) const {
  if (draws == 0) return {.alpha = alpha};
  const DrawPlan plan{draws, exact};
  Verdict made = make_verdict(plan, p_value, alpha);
  if (!rejects(smallest_p_value, alpha) && (exact || rejects(plan.smallest_p_value(), alpha))) {
    made.smallest_p_value = smallest_p_value;
    made.reject.reset();
  }
  return made;
}

FlipForms::FlipForms(Index blocks, std::span<const double> pairs, double trace)
    : blocks_(blocks),
      trace_(trace),
      numerator_(padded_zeros(blocks, blocks)),
      denominator_(padded_zeros(blocks, blocks)) {
  for (Index b = 0; b < blocks; ++b) {
    for (Index a = 0; a <= b; ++a) numerator_(b, a) = 2.0 * pairs[block_pairs(b) + a];
  }
}

// For the part u_a of an own vector that lies in block a, M u_a = u_a - Y'c_a, where c_a is the projection of
// Y u_a on the adjustment. So u_a' M A M u_b = u_a' A u_b - c_a' Y A u_b - c_b' Y A u_a + c_a' Y A Y' c_b.
void FlipForms::adjust(const Classes& blocks, const Basis& own, const Basis& basis,
                       const std::array<Image, 2>& images, Index leading, const Basis& others) {
  const Index width = basis.size();
  Matrix projector = padded_zeros(width, width);
  add_transposed_product(others.view(), others.view(), projector.view());
  for (Index p = 0; p < leading; ++p) projector(p, p) = 1.0;
  const auto top = [width](const Matrix& matrix) { return matrix.view().row_block({0, width}); };

  for (Index k = 0; k < own.size(); ++k) {
    // Gives factor X u_a for each block a, but for the rows of X that the adjustment does not reach.
    const auto by_block = [&, u = own[k]](MatrixView x, double factor) {
      Matrix sums = padded_zeros(width, blocks_);
      for (Index p = 0; p < width; ++p) {
        if (projector(p, p) == 0.0) continue;
        for (Index unit = 0; unit < blocks.items(); ++unit)
          sums(p, blocks.of[unit]) += factor * x(p, unit) * u[unit];
      }
      return sums;
    };
    Matrix parts = padded_zeros(width, blocks_);
    add_transposed_product(top(projector), top(by_block(basis.view(), 1.0)), parts.view());
    const auto take_out = [&](const Image& image, Matrix& form) {
      Matrix change = by_block(image.products.view(), -2.0);
      add_transposed_product(image.gram.view(), top(parts), change.view());
      add_transposed_product(top(parts), top(change), form.view());
    };
    take_out(images[0], numerator_);
    take_out(images[1], denominator_);
  }
}

Evidence FlipForms::test(const Context& context, Index draws, std::uint64_t seed, double rounding,
                         double shrinkage) const {
  // Opposite signs give the same statistic, so the last block keeps its sign where all patterns are taken.
  const Index patterns = Index{1} << std::min<Index>(blocks_ - 1, 62);
  const DrawPlan plan = patterns <= draws + 1 ? DrawPlan{patterns, /*exact=*/true} : DrawPlan::random(draws);
  const auto score = [&](const Context& batch, Range numbers) {
    std::vector<NullDraws> null{{std::vector<double>(numbers.size()), rounding}};
    const std::vector<Range> runs = runs_of(numbers, draws_at_once);
    batch.comm.all_or_none([&] {
      parallel_for(batch.threads, std::ssize(runs), [&](Index run, int /*thread*/) {
        const Matrix signs = signs_of(runs[run], blocks_, plan.exact, seed);
        const auto above = forms_of(numerator_, signs);
        const auto below = forms_of(denominator_, signs);
        for (Index k = 0; k < runs[run].size(); ++k) {
          // Some signs turn the term into what it is adjusted for, which leaves nothing to explain.
          const double left = 1.0 + below[k] / trace_;
          null.front().statistics[runs[run].begin - numbers.begin + k] = left > 1e-8 ? above[k] / left : 0.0;
        }
      });
    });
    if (numbers.begin == 0) null.front().statistics.front() *= shrinkage;
    return null;
  };
  return {plan, draw_null(context, plan, {score, /*most_in_batch=*/Index{1} << 16}).front()};
}

Index FlipForms::bytes(Index blocks, Index width, Index threads) {
  const Index padded = round_up(width, dense_step);
  return Basis::bytes(blocks, 2 * round_up(blocks, dense_step) + 3 * padded + 2 * threads * draws_at_once) +
         Basis::bytes(width, padded);
}

}  // namespace mmdkit::associate
