#include "kernel/sums/series.hpp"

#include <array>
#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/sums/series.cpp"
#include <hwy/foreach_target.h>

#include "kernel/vectors_inl.hpp"

#ifndef MMDKIT_KERNEL_SERIES_SHARED
#define MMDKIT_KERNEL_SERIES_SHARED
namespace mmdkit {
namespace {

/// The number of rows whose monomials are held at once.
constexpr Index chunk_rows = 48;
/// The block of sums of the widest instruction set. The sides of the other sets' blocks divide these.
constexpr Index most_block_rows = 8;
constexpr Index most_panel_width = 24;

/// The stride of a table: an odd number of cache lines for a row's monomials, with room for the padding.
Index table_stride(Index count) { return round_up(count + most_panel_width, 16) + 8; }

}  // namespace
}  // namespace mmdkit
#endif

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

constexpr Tag<double> doubles;
// A block of sums fills three quarters of the registers.
constexpr Index block_rows = lanes<double> >= 8 ? 8 : 4;
constexpr Index block_vectors = 3;
constexpr Index width = block_vectors * lanes<double>;
static_assert(most_block_rows % block_rows == 0 && most_panel_width % width == 0);
using Block = Vector<double>[block_rows][block_vectors];

/// Fills `table` with a row's monomials times `factor`, and then zeros.
void list_monomials(const Monomials& monomials, const double* row, double factor, std::span<double> table) {
  double* const out = table.data();
  out[0] = factor;
  for (const auto [from, to, count, variable] : monomials.steps) {
    // What the last vector writes too far, the next step or the zeros replace.
    for (Index i = 0; i < count; i += lanes<double>)
      hn::StoreU(hn::Mul(hn::LoadU(doubles, out + from + i), hn::Set(doubles, row[variable])), doubles,
                 out + to + i);
  }
  std::fill(table.begin() + std::ssize(monomials.degrees), table.end(), 0.0);
}

/// The monomials of a chunk of rows, in scratch memory. Those of the first half carry the weight and g.
struct Tables {
  Tables(const GaussianSeries::Layout& layout, double* scratch, MatrixView rows, const double* weights) {
    const Index first_stride = table_stride(std::ssize(layout.first.degrees));
    const Index second_stride = table_stride(std::ssize(layout.second.degrees));
    first = {scratch, round_up(rows.rows, block_rows), first_stride, first_stride};
    second = {scratch + chunk_rows * first_stride, first.rows, second_stride, second_stride};
    for (Index i = 0; i < first.rows; ++i) {
      const double* const row = &rows(std::min(i, rows.rows - 1), 0);
      const double weight = i >= rows.rows ? 0.0 : weights == nullptr ? 1.0 : weights[i];
      const double g = std::exp(-0.5 * std::inner_product(row, row + layout.features, row, 0.0));
      list_monomials(layout.first, row, weight * g, first.row(i));
      list_monomials(layout.second, row, 1.0, second.row(i));
    }
  }

  MutableMatrixView first;
  MutableMatrixView second;
};

/// sums(r, c) = sum_k left[k left_step + r across] right[k width + c]. The last k comes first, since the
/// terms of a high degree are the small ones.
HWY_INLINE void multiply_block(const double* left, Index left_step, Index across, const double* right,
                               Index depth, Block& sums) {
  MMDKIT_UNROLL for (auto& row : sums) {
    MMDKIT_UNROLL for (Vector<double>& sum : row) sum = hn::Zero(doubles);
  }
#pragma GCC unroll 2
  for (Index k = depth - 1; k >= 0; --k) {
    Vector<double> values[block_vectors];
    MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) values[c] =
        hn::LoadU(doubles, right + k * width + c * lanes<double>);
    MMDKIT_UNROLL for (Index r = 0; r < block_rows; ++r) {
      const Vector<double> factor = hn::Set(doubles, left[k * left_step + r * across]);
      MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) sums[r][c] =
          hn::MulAdd(factor, values[c], sums[r][c]);
    }
  }
}

HWY_NOINLINE void add_to_panel(MatrixView first, MatrixView second, double* HWY_RESTRICT moments) {
  HWY_ALIGN double packed[chunk_rows * width];
  for (Index i = 0; i < first.rows; ++i) {
    MMDKIT_UNROLL for (Index c = 0; c < width; c += lanes<double>)
        hn::Store(hn::Load(doubles, &first(i, c)), doubles, packed + i * width + c);
  }
  for (Index k = 0; k < second.columns; k += block_rows) {
    Block sums;
    multiply_block(&second(0, k), second.stride, 1, packed, first.rows, sums);
    MMDKIT_UNROLL for (Index r = 0; r < block_rows; ++r) {
      MMDKIT_UNROLL for (Index c = 0; c < block_vectors; ++c) {
        double* const out = moments + (k + r) * width + c * lanes<double>;
        hn::Store(hn::Add(sums[r][c], hn::Load(doubles, out)), doubles, out);
      }
    }
  }
}

/// Adds one panel's terms to `totals`, which has a vector for each row.
HWY_NOINLINE void add_from_panel(MatrixView first, MatrixView second, const double* moments,
                                 double* HWY_RESTRICT totals) {
  for (Index i = 0; i < first.rows; i += block_rows) {
    Block sums;
    multiply_block(&second(i, 0), 1, second.stride, moments, second.columns, sums);
    MMDKIT_UNROLL for (Index r = 0; r < block_rows; ++r) {
      Vector<double> total = hn::Load(doubles, totals + (i + r) * lanes<double>);
      MMDKIT_UNROLL for (Index c = block_vectors - 1; c >= 0; --c) total =
          hn::MulAdd(sums[r][c], hn::Load(doubles, &first(i + r, c * lanes<double>)), total);
      hn::Store(total, doubles, totals + (i + r) * lanes<double>);
    }
  }
}

}  // namespace

std::array<Index, 2> series_block() { return {block_rows, width}; }

void add_series_moments(const GaussianSeries::Layout& layout, MatrixView rows, const double* weights,
                        double* scratch, double* moments) {
  for (Index start = 0; start < rows.rows; start += chunk_rows) {
    const Tables tables(layout, scratch,
                        rows.row_block(intersect({start, start + chunk_rows}, {0, rows.rows})),
                        weights + start);
    const Range all{0, tables.first.rows};
    for (Index p = 0; p + 1 < std::ssize(layout.panels); ++p) {
      add_to_panel(tables.first.block(all, {p * width, (p + 1) * width}),
                   tables.second.block(all, {0, layout.panels[p].depth}), moments + layout.panels[p].start);
    }
  }
}

void evaluate_series(const GaussianSeries::Layout& layout, MatrixView rows, const double* moments,
                     double* scratch, double* out) {
  for (Index start = 0; start < rows.rows; start += chunk_rows) {
    const Range chunk = intersect({start, start + chunk_rows}, {0, rows.rows});
    const Tables tables(layout, scratch, rows.row_block(chunk), nullptr);
    const Range all{0, tables.first.rows};
    HWY_ALIGN double totals[chunk_rows * lanes<double>] = {};
    for (Index p = std::ssize(layout.panels) - 2; p >= 0; --p) {
      add_from_panel(tables.first.block(all, {p * width, (p + 1) * width}),
                     tables.second.block(all, {0, layout.panels[p].depth}), moments + layout.panels[p].start,
                     totals);
    }
    for (Index i = 0; i < chunk.size(); ++i)
      out[start + i] = hn::GetLane(hn::SumOfLanes(doubles, hn::Load(doubles, totals + i * lanes<double>)));
  }
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(series_block);
HWY_EXPORT(add_series_moments);
HWY_EXPORT(evaluate_series);

namespace {

Index monomial_count(Index variables, Index degree) {
  Index count = 1;
  for (Index k = 1; k <= variables; ++k) count = count * (degree + k) / k;
  return count;
}

Index first_half(Index features) { return divide_up(features, 2); }

std::vector<GaussianSeries::Panel> lay_out(Index features, Index degree, std::array<Index, 2> block) {
  const auto [block_rows, width] = block;
  std::vector<GaussianSeries::Panel> panels;
  Index start = 0;
  for (Index lowest = 0; lowest <= degree; ++lowest) {
    const Index depth =
        round_up(monomial_count(features - first_half(features), degree - lowest), block_rows);
    for (; std::ssize(panels) * width < monomial_count(first_half(features), lowest); start += depth * width)
      panels.push_back({start, depth});
  }
  panels.push_back({start, 0});
  return panels;
}

/// Chebyshev's series of exp on [-reach, reach], cut at a degree: each coefficient over Taylor's. It is found
/// by taking multiples of his polynomials off Taylor's series, from far above that degree down.
std::vector<double> chebyshev_corrections(Index degree, long double reach) {
  std::vector<long double> taylor(degree + 32, 1.0L);
  for (Index n = 1; n < std::ssize(taylor); ++n) taylor[n] = taylor[n - 1] * reach / n;
  std::vector<long double> terms = taylor;
  for (Index n = std::ssize(terms) - 1; n > degree; --n) {
    long double term = terms[n];
    for (Index k = n; k >= 2; k -= 2) {
      term *= -static_cast<long double>(k * (k - 1)) / ((n - k + 2) * (n + k - 2));
      terms[k - 2] -= term;
    }
  }
  std::vector<double> corrections(degree + 1);
  for (Index n = 0; n <= degree; ++n) corrections[n] = static_cast<double>(terms[n] / taylor[n]);
  return corrections;
}

}  // namespace

// Within a degree the monomials are ordered by their last variable, so those that end with or before a given
// variable come first.
Monomials::Monomials(Range variables, Index degree) : degrees{0}, factorials{1.0} {
  struct Ending {
    Index variable;
    double exponent;
  };
  std::vector<Ending> endings{{variables.begin, 0.0}};
  for (Index from = 0, next = 1; next <= degree; ++next) {
    const Index first_of_next = std::ssize(degrees);
    for (Index k = 0; k < variables.size(); ++k) {
      const Step step{from, std::ssize(degrees), monomial_count(k, next - 1), variables.begin + k};
      for (Index i = from; i < from + step.count; ++i) {
        const double exponent = endings[i].variable == step.variable ? endings[i].exponent + 1.0 : 1.0;
        endings.push_back({step.variable, exponent});
        degrees.push_back(next);
        factorials.push_back(factorials[i] * exponent);
      }
      steps.push_back(step);
    }
    from = first_of_next;
  }
}

GaussianSeries::GaussianSeries(Index features, Index degree, double reach)
    : layout_{features, Monomials({0, first_half(features)}, degree),
              Monomials({first_half(features), features}, degree),
              lay_out(features, degree, HWY_DYNAMIC_DISPATCH(series_block)())},
      corrections_(chebyshev_corrections(degree, reach)) {}

// The terms left out come to at most 2 sum_{n > degree} I_n(reach), with Bessel's I. For errors up to 1e-10,
// that is under 4 (reach / 2)^n / n! at the first such n.
double GaussianSeries::reach_for(Index degree, double error) {
  const auto n = static_cast<double>(degree + 1);
  return 2.0 * std::pow(0.25 * error * std::tgamma(n + 1.0), 1.0 / n);
}

GaussianSeries::Cost GaussianSeries::cost(Index features, Index degree) {
  // These two costs were measured, as the time of so many multiply-adds at the peak rate.
  constexpr Index per_monomial = 16;
  constexpr Index per_row = 2500;
  const Index first = monomial_count(first_half(features), degree);
  const Index second = monomial_count(features - first_half(features), degree);
  const Index moments = lay_out(features, degree, {most_block_rows, most_panel_width}).back().start;
  return {moments, chunk_rows * (table_stride(first) + table_stride(second)),
          moments + per_monomial * (first + second) + per_row};
}

void GaussianSeries::add_moments(MatrixView rows, const double* weights, double* scratch,
                                 double* moments) const {
  HWY_DYNAMIC_DISPATCH(add_series_moments)(layout_, rows, weights, scratch, moments);
}

void GaussianSeries::weigh(std::span<double> moments) const {
  const auto& [features, first, second, panels] = layout_;
  const Index width = HWY_DYNAMIC_DISPATCH(series_block)()[1];
  for (Index p = 0; p + 1 < std::ssize(panels); ++p) {
    const Index columns = std::min(width, std::ssize(first.degrees) - p * width);
    // The moments of the padding are zero already.
    for (Index k = 0; k < std::min(panels[p].depth, std::ssize(second.degrees)); ++k) {
      for (Index c = 0; c < columns; ++c) {
        const Index degree = first.degrees[p * width + c] + second.degrees[k];
        const double correction = degree < std::ssize(corrections_) ? corrections_[degree] : 0.0;
        moments[panels[p].start + k * width + c] *=
            correction / (first.factorials[p * width + c] * second.factorials[k]);
      }
    }
  }
}

void GaussianSeries::evaluate(MatrixView rows, const double* moments, double* scratch, double* out) const {
  HWY_DYNAMIC_DISPATCH(evaluate_series)(layout_, rows, moments, scratch, out);
}

}  // namespace mmdkit
#endif
