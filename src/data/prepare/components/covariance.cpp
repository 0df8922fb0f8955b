#include "data/prepare/components/covariance.hpp"

#include "data/prepare/components/products.hpp"
#include "kernel/algebra/dense.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

constexpr Index fewest_streamed_columns = 500;
constexpr Index most_stored_columns = 5000;
/// A strip of so many rows stays in the second-level cache.
constexpr Index most_block_rows = 768;
/// Rows are summed in order within a stripe, however it is cut into blocks, and the stripes exactly.
constexpr Index stripe_rows = 12 * most_block_rows;
/// About what an analysis of the components will take, which a refusal allows for.
constexpr Index later_bytes_per_row = 400;

/// Column j of `block` becomes row places[j] of `turned`, which has `size` rows.
void turn_block(const SparseRows& block, std::span<const Index> places, Index size, SparseRows& turned) {
  turned.starts.assign(size + 1, 0);
  for (const std::int32_t column : block.columns) ++turned.starts[places[column] + 1];
  std::partial_sum(turned.starts.begin(), turned.starts.end(), turned.starts.begin());
  turned.columns.resize(block.columns.size());
  turned.values.resize(block.values.size());
  std::vector<Index> next(places.size());
  std::ranges::transform(places, next.begin(), [&](Index place) { return turned.starts[place]; });
  for (Index i = 0; i < block.rows(); ++i) {
    for (Index at = block.starts[i]; at < block.starts[i + 1]; ++at) {
      const Index slot = next[block.columns[at]]++;
      turned.columns[slot] = static_cast<std::int32_t>(i);
      turned.values[slot] = block.values[at];
    }
  }
}

/// A sum over the source's rows, of which each rank takes some stripes.
struct RowSum {
  Index rows = 0;
  Index columns = 0;
  /// Only the diagonal and what lies below it are summed, and returned row after row.
  bool lower = false;
  std::function<void(const SparseRows& block, MutableMatrixView sum)> add_block;

  [[nodiscard]] Index start_of(Index row) const { return lower ? row * (row + 1) / 2 : row * columns; }
  /// Collective.
  [[nodiscard]] std::vector<double> over(const Context& context, const RowSource& source) const;
};

std::vector<double> RowSum::over(const Context& context, const RowSource& source) const {
  const Communicator& comm = context.comm;
  // Between ranks the sums are also held as a message, and as another rank's.
  const Index copies = comm.size() > 1 ? 3 : 1;
  const Index sum_bytes =
      rows * columns * Index{sizeof(double)} + copies * start_of(rows) * ExactSums::bytes_per_sum;
  // A block is held twice, and its vectors may have grown to twice their need.
  const Index row_bytes = 4 * source.columns() * SparseRows::entry_bytes;
  context.require(sum_bytes + 16 * row_bytes, "give --pca fewer features with --top-variance",
                  source.rows() * later_bytes_per_row);
  const Index block_rows = std::min((context.memory_bytes - sum_bytes) / row_bytes, most_block_rows);

  const Range own = own_part(comm, source, divide_up(source.rows(), stripe_rows));
  ExactSums totals;
  comm.all_or_none([&] {
    totals = ExactSums(start_of(rows));
    Matrix sum(rows, columns);
    SparseRows block;
    const Range own_rows = intersect({own.begin * stripe_rows, own.end * stripe_rows}, {0, source.rows()});
    LocalWork progress(context, "rows summed for --pca", own_rows.size());
    for (const Range stripe : runs_of(own_rows, stripe_rows)) {
      std::ranges::fill(sum.values(), 0.0);
      for (const Range run : runs_of(stripe, block_rows)) {
        progress.update(run.begin - own_rows.begin);
        block.clear();
        append_rows(source, indices(run), block);
        add_block(block, sum.view());
      }
      for (Index i = 0; i < rows; ++i) totals.add(sum.row(i).first(lower ? i + 1 : columns), start_of(i));
    }
  });
  comm.sum(totals);
  return totals.values();
}

/// Adds the lower triangle of B'B, given B'. Each strip of B is made dense, and meets the columns after it.
void add_lower_products(int threads, const SparseRows& turned, Index block_rows, MutableMatrixView sum) {
  for_each_run(threads, {0, sum.columns}, sparse_strip, [&](Range strip) {
    Matrix dense = zero_matrix(block_rows, strip.size());
    for (Index j = strip.begin; j < strip.end; ++j) {
      for (Index at = turned.starts[j]; at < turned.starts[j + 1]; ++at)
        dense(turned.columns[at], j - strip.begin) = turned.values[at];
    }
    const Range later{strip.begin, sum.rows};
    add_sparse_product(view_of(turned).row_block(later), dense.view(), sum.block(later, strip));
  });
}

/// Each column's place if the fullest come first, which leaves the sparser of any two to set the cost of
/// their product. The mean's square over the mean square is at most a column's fraction of entries, and
/// follows it.
std::vector<Index> places_by_density(const Moments& moments) {
  std::vector<Index> order = indices({0, std::ssize(moments.means)});
  std::ranges::stable_sort(order, std::greater(), [&](Index j) {
    return moments.variances[j] > 0.0 ? moments.means[j] * moments.means[j] / moments.variances[j] : 0.0;
  });
  std::vector<Index> places(order.size());
  for (Index place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
  return places;
}

double sum_of_squares(const Moments& moments) {
  return total(moments.variances) * static_cast<double>(moments.rows - 1);
}

Matrix stored_covariance(const Context& context, const RowSource& source, const Moments& moments) {
  const Index size = round_up(source.columns(), dense_step);
  const std::vector<Index> places = places_by_density(moments);
  SparseRows turned;
  const RowSum products{size, size, /*lower=*/true, [&](const SparseRows& block, MutableMatrixView sum) {
                          turn_block(block, places, size, turned);
                          add_lower_products(context.threads, turned, block.rows(), sum);
                        }};
  const std::vector<double> sums = products.over(context, source);
  const auto rows = static_cast<double>(source.rows());
  const double trace = sum_of_squares(moments);
  Matrix covariance = zero_matrix(size, size);
  parallel_for(context.threads, source.columns(), [&](Index i, int /*thread*/) {
    for (Index j = 0; j < source.columns(); ++j) {
      const auto [first, last] = std::minmax(places[i], places[j]);
      const double sum = sums[products.start_of(last) + first];
      covariance(i, j) = (sum - rows * (moments.means[i] * moments.means[j])) / trace;
    }
  });
  return covariance;
}

/// X'(X V - 1 mean'V), which is the centred product since the columns in brackets sum to 0.
Matrix streamed_product(const Context& context, const RowSource& source, const Moments& moments,
                        MatrixView vectors) {
  const std::vector<Index> places = indices({0, source.columns()});
  const CentredProduct scores_of(context.threads, vectors, moments.means);
  SparseRows turned;
  const RowSum products{
      vectors.rows, vectors.columns, /*lower=*/false, [&](const SparseRows& block, MutableMatrixView sum) {
        const Matrix scores = scores_of(block);
        turn_block(block, places, vectors.rows, turned);
        for_each_run(context.threads, {0, sum.rows}, 256, [&](Range run) {
          add_sparse_product(view_of(turned).row_block(run), scores.view(), sum.row_block(run));
        });
      }};
  Matrix product(vectors.rows, vectors.columns);
  std::ranges::transform(products.over(context, source), product.values().begin(),
                         [trace = sum_of_squares(moments)](double sum) { return sum / trace; });
  return product;
}

}  // namespace

SymmetricProduct covariance_product(const Context& context, const RowSource& source, const Moments& moments) {
  // A product with the stored matrix costs columns^2, and one with the rows 2 rows columns.
  if (source.columns() > std::clamp(2 * source.rows(), fewest_streamed_columns, most_stored_columns))
    return [&](MatrixView vectors) { return streamed_product(context, source, moments, vectors); };
  const auto covariance = std::make_shared<const Matrix>(stored_covariance(context, source, moments));
  return [covariance, threads = context.threads](MatrixView vectors) {
    Matrix product = zero_matrix(vectors.rows, vectors.columns);
    add_inner_products(threads, covariance->view(), vectors, product.view());
    return product;
  };
}

}  // namespace mmdkit
