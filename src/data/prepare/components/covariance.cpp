#include "data/prepare/components/covariance.hpp"

#include <cmath>

#include "base/exact_sum.hpp"
#include "kernel/algebra/dense.hpp"

namespace mmdkit {
namespace {

constexpr Index longest_stored_side = 5000;
/// Up to so many Lanczos blocks, a stored matrix is solved sooner directly.
constexpr Index most_direct_blocks = 30;
/// So many sparse rows stay in the second-level cache.
constexpr Index most_block_rows = 768;
/// About what an analysis of the components will take, which a refusal allows for.
constexpr Index later_bytes_per_row = 400;

/// Rows are summed in order within a stripe, however it is cut into blocks, and the stripes exactly. The
/// latter costs as much as a thousand sparse rows.
Index stripe_rows_of(const RowSource& source) {
  return most_block_rows * std::clamp<Index>(source.rows() / (64 * most_block_rows), 12, 96);
}

/// A sum over the source's rows, of which each rank takes some stripes.
struct RowSum {
  Index rows = 0;
  Index columns = 0;
  /// Only the diagonal and what lies below it are summed, and returned row after row.
  bool lower = false;
  std::function<void(Range run, const SparseRows& block, MutableMatrixView sum)> add_block;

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

  const Index stripe_rows = stripe_rows_of(source);
  const Range own = own_part(comm, source, divide_up(source.rows(), stripe_rows));
  ExactSums totals;
  comm.all_or_none([&] {
    totals = ExactSums(start_of(rows));
    Matrix sum(rows, columns);
    SparseRows block;
    const Range own_rows = intersect({own.begin * stripe_rows, own.end * stripe_rows}, {0, source.rows()});
    LocalWork progress(context, "rows or features summed for --pca", own_rows.size());
    for (const Range stripe : runs_of(own_rows, stripe_rows)) {
      std::ranges::fill(sum.values(), 0.0);
      for (const Range run : runs_of(stripe, block_rows)) {
        progress.update(run.begin - own_rows.begin);
        block.clear();
        append_rows(source, indices(run), block);
        add_block(run, block, sum.view());
      }
      for (Index i = 0; i < rows; ++i) totals.add(sum.row(i).first(lower ? i + 1 : columns), start_of(i));
    }
  });
  comm.sum(totals);
  return totals.values();
}

/// The columns of a source as sparse rows, which may only be asked for in runs.
SourcePointer columns_as_rows(const RowSource& source) {
  SourceShape shape = source.shape();
  std::swap(shape.rows, shape.columns);
  return make_sparse_source(shape, [&source](RowList columns, SparseRows& out) {
    Matrix band(source.rows(), std::ssize(columns));
    source.read(indices({0, band.rows()}), {columns.front(), columns.back() + 1}, band.view());
    for (Index j = 0; j < band.columns(); ++j) {
      for (Index i = 0; i < band.rows(); ++i) {
        if (band(i, j) != 0.0) out.add(i, band(i, j));
      }
      out.end_row();
    }
  });
}

/// The three ways to the eigenvectors, for the source's values X. All methods are collective.
class Covariance {
 public:
  Covariance(const Context& context, const RowSource& source, const Moments& moments, Index count)
      : context_(context),
        source_(source),
        moments_(moments),
        count_(count),
        trace_(total(moments.variances) * static_cast<double>(moments.rows - 1)) {}

  Eigenvectors by_columns() {
    Matrix matrix = column_products(source_);
    const std::vector<double>& means = moments_.means;
    const auto rows = static_cast<double>(source_.rows());
    for (Index i = 0; i < source_.columns(); ++i) {
      for (Index j = 0; j < source_.columns(); ++j)
        matrix(i, j) = (matrix(i, j) - rows * (means[i] * means[j])) / trace_;
    }
    return solve(std::move(matrix));
  }

  /// The centred X X' has the same eigenvalues, and X' turns its eigenvectors into those that are wanted.
  Eigenvectors by_rows() {
    const Index rows = source_.rows();
    Matrix matrix = column_products(*columns_as_rows(source_));
    std::vector<double> means(rows);
    for (Index i = 0; i < rows; ++i) means[i] = total(matrix.row(i)) / static_cast<double>(rows);
    const double overall = total(means) / static_cast<double>(rows);
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < rows; ++j)
        matrix(i, j) = (matrix(i, j) - (means[i] + means[j]) + overall) / trace_;
    }
    Eigenvectors found = solve(std::move(matrix));
    found.values.resize(found.vectors.columns());
    for (Index k = 0; k < found.vectors.columns(); ++k) {
      double mean = 0.0;
      for (Index i = 0; i < rows; ++i) mean += found.vectors(i, k) / static_cast<double>(rows);
      // A smaller eigenvalue is rounding, and its direction would be noise.
      const double scale = found.values[k] > 1e-14 ? std::sqrt(trace_) / std::sqrt(found.values[k]) : 0.0;
      for (Index i = 0; i < rows; ++i) found.vectors(i, k) = (found.vectors(i, k) - mean) * scale;
    }
    found.vectors = turned_product(context_, found.vectors.columns(), [&](Range run, const SparseRows&) {
      return Matrix(found.vectors.view().row_block(run));
    });
    found.values.resize(count_);
    return found;
  }

  /// X'(X V - 1 mean'V) is the centred product, since the columns in brackets sum to 0.
  Eigenvectors streamed() {
    const Index size = round_up(source_.columns(), dense_step);
    const Context rest = context_.holding(lanczos_bytes(size, count_));
    return lanczos_eigenvectors(rest, size, count_, [&](MatrixView vectors) {
      const CentredProduct scores_of(team_, vectors, moments_.means);
      return turned_product(rest, vectors.columns,
                            [&](Range, const SparseRows& block) { return scores_of(block); });
    });
  }

 private:
  /// The products of all pairs of a table's columns.
  Matrix column_products(const RowSource& table) {
    const Index size = round_up(table.columns(), dense_step);
    const auto add_block = [&](Range, const SparseRows& block, MutableMatrixView sum) {
      add_lower_products(team_, block, sum);
    };
    const RowSum products{size, size, /*lower=*/true, add_block};
    const std::vector<double> sums = products.over(context_, table);
    Matrix matrix = zero_matrix(size, size);
    for (Index i = 0; i < table.columns(); ++i) {
      for (Index j = 0; j <= i; ++j) matrix(i, j) = matrix(j, i) = sums[products.start_of(i) + j];
    }
    return matrix;
  }

  /// X'Y over the trace, for the Y of `width` columns whose rows `rows_of` gives beside those of X.
  Matrix turned_product(const Context& context, Index width,
                        const std::function<Matrix(Range, const SparseRows&)>& rows_of) {
    SparseRows turned;
    const auto add_block = [&](Range run, const SparseRows& block, MutableMatrixView sum) {
      const Matrix right = rows_of(run, block);
      turn_block(block, sum.rows, turned);
      add_sparse_rows_product(team_, turned, right.view().row_block({0, run.size()}), sum);
    };
    const RowSum products{round_up(source_.columns(), dense_step), width, /*lower=*/false, add_block};
    const std::vector<double> sums = products.over(context, source_);
    Matrix product(products.rows, width);
    std::ranges::transform(sums, product.values().begin(), [&](double sum) { return sum / trace_; });
    return product;
  }

  Eigenvectors solve(Matrix matrix) {
    if (matrix.rows() > most_direct_blocks * lanczos_block(count_)) {
      return lanczos_eigenvectors(context_, matrix.rows(), count_, [&](MatrixView vectors) {
        Matrix product;
        context_.comm.all_or_none([&] { product = inner_products(team_, matrix.view(), vectors); });
        return product;
      });
    }
    Eigenvectors found;
    context_.comm.all_or_none([&] { found = direct_eigenvectors(team_, std::move(matrix), count_); });
    return found;
  }

  const Context& context_;
  const RowSource& source_;
  const Moments& moments_;
  Index count_;
  double trace_;
  LocalWork listener_{context_};
  Team team_{context_.threads, &listener_};
};

}  // namespace

Eigenvectors covariance_eigenvectors(const Context& context, const RowSource& source, const Moments& moments,
                                     Index count) {
  Covariance covariance(context, source, moments, count);
  const Index side = std::min(source.rows(), source.columns());
  if (side > std::max(longest_stored_side, (lanczos_blocks + 1) * lanczos_block(count)))
    return covariance.streamed();
  return side == source.columns() ? covariance.by_columns() : covariance.by_rows();
}

}  // namespace mmdkit
