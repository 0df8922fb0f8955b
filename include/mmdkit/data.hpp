#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace mmdkit {

/// The caller's values, which are read where they lie and must outlive the call. NaN is a missing cell.
using ValuePointer =
    std::variant<const double*, const float*, const std::int64_t*, const std::int32_t*, const std::int16_t*,
                 const std::int8_t*, const std::uint16_t*, const std::uint8_t*>;
using IndexPointer = std::variant<const std::int32_t*, const std::int64_t*>;

/// Row i and column j is values[i * row_step + j * column_step]. A step may be negative.
struct DenseMatrix {
  ValuePointer values;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_step = columns;
  std::int64_t column_step = 1;
};

/// Compressed rows or columns, as SciPy and R keep them. Line i has the entries from starts[i] up to
/// starts[i + 1], in any order, and entries at one place add up.
struct SparseMatrix {
  enum class Layout { csr, csc };

  Layout layout = Layout::csr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  IndexPointer starts;
  IndexPointer indices;
  ValuePointer values;
};

/// A matrix that lies elsewhere or in another type, and is read a few megabytes at a time.
struct StreamedMatrix {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  /// Writes `count` whole rows end to end. It runs on the thread that made the call, and may throw.
  std::function<void(std::int64_t first, std::int64_t count, double* out)> read;
};

/// One value for each row, of a type that is taken as given.
struct DataColumn {
  /// NaN is missing.
  using Numbers = std::vector<double>;
  /// The empty string is missing.
  using Texts = std::vector<std::string>;
  struct Categories {
    std::vector<std::string> levels;
    /// Positions in `levels`; -1 is missing.
    std::vector<std::int32_t> codes;
  };
  struct Dates {
    /// Since 1970, in the years 0 to 9999; NaN is missing.
    std::vector<double> days;
  };
  /// Numbers that are not copied. Row i is values[i * step].
  struct Borrowed {
    ValuePointer values;
    std::int64_t rows = 0;
    std::int64_t step = 1;
  };

  std::string name;
  std::variant<Numbers, Texts, Categories, Dates, Borrowed> values;
};

/// An input in memory, with one sample in each row. Nothing about it is guessed.
struct Data {
  /// The features. Without a matrix this is a table, whose columns of numbers are the features unless an
  /// option gives them another role.
  std::variant<std::monostate, DenseMatrix, SparseMatrix, StreamedMatrix> matrix;
  /// Beside a matrix, its metadata.
  std::vector<DataColumn> columns;
  /// Optional: an id for each row, and a name for each column of the matrix.
  std::vector<std::string> samples;
  std::vector<std::string> features;
  /// Optional: what describes the matrix's columns, for the option `map`.
  std::vector<DataColumn> feature_columns;
  /// Optional: what `samples` are called, as a column of them would be.
  std::string samples_name;
  /// True for a table without `samples` whose subsets keep their row numbers, from 0, as their `samples`.
  /// Such a subset is then joined to it by those numbers.
  bool is_numbered = false;
  /// Optional: which of the caller's several matrices this is, for the result to name.
  std::string layer;
};

}  // namespace mmdkit
