#include "data/cohort/assembly/alignment.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/columns/name_set.hpp"

namespace mmdkit {
namespace {

/// The tolerance is wide enough for a matrix that was computed in single precision, or saved with six digits.
constexpr double tolerance = 1e-5;
constexpr Index block_side = 512;

/// How messages speak of the matrix.
struct MatrixWords {
  explicit MatrixWords(const CohortRequest& request)
      : holds_distances(request.distance == Distance::precomputed) {}

  bool holds_distances;
  const char* option = holds_distances ? "--distance precomputed" : "--kernel precomputed";
  const char* noun = holds_distances ? "matrix of distances" : "Gram matrix";
};

/// The column that belongs to each row of the input.
std::vector<Index> columns_of_rows(const Dataset& input) {
  const NameSet features(input.features);
  NameSet seen;
  std::vector<Index> columns;
  for (const std::string& name : input.samples) {
    if (features.contains(name) && seen.insert(name)) columns.push_back(features.find(name));
  }
  return std::ssize(columns) == input.values->rows() ? columns : indices({0, input.values->rows()});
}

Matrix read_block(const Pool& pool, Range rows, Range columns) {
  Matrix block(rows.size(), columns.size());
  pool.values->read(indices(rows), columns, block.view());
  return block;
}

/// Returns whether some pair has a negative squared distance, K_ii + K_jj - 2 K_ij.
bool check_block(const Pool& pool, Range rows, Range columns, std::span<const double> diagonal,
                 const MatrixWords& words) {
  const Matrix upper = read_block(pool, rows, columns);
  const Matrix lower = read_block(pool, columns, rows);
  bool negative = false;
  for (Index i = rows.begin; i < rows.end; ++i) {
    for (Index j = columns.begin; j < columns.end; ++j) {
      const double value = upper(i - rows.begin, j - columns.begin);
      const double mirrored = lower(j - columns.begin, i - rows.begin);
      const double slack =
          tolerance * (std::abs(value) + 0.5 * (std::abs(diagonal[i]) + std::abs(diagonal[j])));
      if (std::abs(value - mirrored) > slack) {
        throw input_error(
            "{} is {}, but its mirror image is {}; a {} is symmetric, with its columns in the order "
            "of its rows. If the columns are features, leave out {}",
            pool.place(i, j), value, mirrored, words.noun, words.option);
      }
      if (words.holds_distances && (i == j ? std::abs(value) : -value) > tolerance) {
        throw input_error(
            "{} is {}, but no distance is negative, and that of a sample from itself is 0; give similarities "
            "with --kernel precomputed",
            pool.place(i, j), value);
      }
      negative = negative || 0.5 * (diagonal[i] + diagonal[j]) - value < -slack;
    }
  }
  return negative;
}

/// Judges by the first rows: a zero diagonal, and beside it mirrored values that are mostly above 0.
bool looks_like_distances(const Dataset& input) {
  const Index count = std::min<Index>(input.values->rows(), 16);
  const std::vector<Index> column_of = columns_of_rows(input);
  Matrix rows(count, input.values->columns());
  input.values->read(indices({0, count}), {0, rows.columns()}, rows.view());
  Index positive = 0;
  for (Index i = 0; i < count; ++i) {
    if (!(std::abs(rows(i, column_of[i])) <= tolerance * std::ranges::max(rows.view().row(i)))) return false;
    for (Index j = 0; j < i; ++j) {
      const double value = rows(i, column_of[j]);
      if (!(std::abs(value - rows(j, column_of[i])) <= tolerance * value)) return false;
      if (value > 0.0) ++positive;
    }
  }
  return 4 * positive > count * (count - 1);
}

}  // namespace

void warn_about_distances(const Context& context, const Dataset& input) {
  if (input.values->rows() != input.values->columns() || input.values->rows() < 4) return;
  context.comm.on_root([&] {
    if (!looks_like_distances(input)) return;
    context.log->warn(
        fmt::format("{}: it looks like a table of distances (square, symmetric, 0 on the diagonal), but its "
                    "columns are read as "
                    "features; to test the distances themselves, give --distance precomputed",
                    input.name));
  });
}

void check_gram_request(const CohortRequest& request) {
  const MatrixWords words(request);
  if (request.inputs.size() > 1) {
    throw usage_error("{} takes one {} of all samples; give that, and the groups with --by and --sheet",
                      words.option, words.noun);
  }
  if (request.changes_values()) {
    throw usage_error(
        "a {} is used as it is; leave out --features, --categorical, --missing, --floor, "
        "--transform, --subset, --top-variance and --pca, and choose samples with --where",
        words.noun);
  }
}

void take_gram_columns(Pool& pool, const CohortRequest& request) {
  const MatrixWords words(request);
  const Dataset& input = pool.inputs.front();
  if (input.values->rows() != input.values->columns()) {
    throw input_error(
        "{}: a {} is square, but this has {} and {} of numbers; list other columns under --ignore, "
        "or leave out {} if the columns are features",
        input.name, words.noun, count_of(input.values->rows(), "row"),
        count_of(input.values->columns(), "column"), words.option);
  }
  const std::vector<Index> column_of = columns_of_rows(input);
  std::vector<Index> columns(pool.rows());
  for (Index row = 0; row < pool.rows(); ++row) columns[row] = column_of[pool.origin(row).row];
  pool.set_features({std::move(columns)});
  pool.is_gram = true;
}

void check_gram_values(const Context& context, const Pool& pool, const CohortRequest& request) {
  const MatrixWords words(request);
  const Communicator& comm = context.comm;
  const std::vector<Range> runs = runs_of({0, pool.rows()}, block_side);
  const Range own = own_part(comm, *pool.values, std::ssize(runs));

  std::vector<double> diagonal;
  comm.all_or_none([&] {
    for (Index a = own.begin; a < own.end; ++a) {
      const Matrix block = read_block(pool, runs[a], runs[a]);
      for (Index i = 0; i < block.rows(); ++i) diagonal.push_back(block(i, i));
    }
  });
  diagonal = comm.concatenate(std::move(diagonal));
  bool negative = false;
  comm.all_or_none([&] {
    for (Index a = own.begin; a < own.end; ++a) {
      for (Index b = a; b < std::ssize(runs); ++b)
        negative = check_block(pool, runs[a], runs[b], diagonal, words) || negative;
    }
  });
  if (words.holds_distances || !comm.any(negative)) return;
  if (std::ranges::count(diagonal, 0.0) == pool.rows()) {
    throw input_error(
        "{}: the diagonal is 0 and other entries are larger, as in a matrix of distances; a kernel is larger "
        "for samples that are alike, so give --distance precomputed in place of --kernel precomputed",
        pool.name());
  }
  context.log->warn(
      "the Gram matrix is not positive semidefinite: some samples are more like another than like "
      "themselves; the test keeps its level, but MMD^2 is no squared distance and differences may be missed");
}

}  // namespace mmdkit
