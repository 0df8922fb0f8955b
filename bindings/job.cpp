#include "job.hpp"

#include <sys/mman.h>

#include <cstring>

#include "api/call.hpp"
#include "base/error.hpp"
#include "data/columns/cell_column.hpp"

namespace mmdkit::bindings {
namespace {

// A job's file holds the arrays of its matrices, then all the rest as ByteWriter encodes it, and last where
// that starts.

struct JobWriter {
  /// Appends an array, and notes the type of its items and its place.
  template <typename Pointer>
  void add_array(const Pointer& pointer, Index count) {
    const auto bytes =
        std::visit([&](const auto* items) { return std::as_bytes(std::span(items, count)); }, pointer);
    rest(pointer.index(), end);
    file.write_at(end, bytes);
    end += round_up(std::ssize(bytes), 8);
  }

  void operator()(std::monostate /*no matrix*/) {}
  void operator()(const SparseMatrix& matrix) {
    const Index lines = matrix.layout == SparseMatrix::Layout::csr ? matrix.rows : matrix.columns;
    const Index entries = std::visit([&](const auto* starts) { return Index{starts[lines]}; }, matrix.starts);
    rest(matrix.layout, matrix.rows, matrix.columns);
    add_array(matrix.starts, lines + 1);
    add_array(matrix.indices, std::max<Index>(0, entries));
    add_array(matrix.values, std::max<Index>(0, entries));
  }
  void operator()(const StreamedMatrix& matrix) {
    rest(matrix.rows, matrix.columns, ValuePointer().index(), end);
    const Index height = divide_up(Index{1} << 19, std::max<Index>(1, matrix.columns));
    for (const Range band : runs_of({0, matrix.rows}, height)) {
      if (cancelled()) throw Error(Status::interrupted, "cancelled");
      std::vector<double> values(band.size() * matrix.columns);
      matrix.read(band.begin, band.size(), values.data());
      file.write_at(end, std::as_bytes(std::span(values)));
      end += std::ssize(values) * Index{sizeof(double)};
    }
  }
  void operator()(const DenseMatrix& matrix) {
    const auto read = [&](Index first, Index count, double* out) {
      const auto copy = [&](const auto* values) {
        for (Index i = first; i < first + count; ++i) {
          for (Index j = 0; j < matrix.columns; ++j)
            *out++ = static_cast<double>(values[i * matrix.row_step + j * matrix.column_step]);
        }
      };
      std::visit(copy, matrix.values);
    };
    (*this)(StreamedMatrix{matrix.rows, matrix.columns, read});
  }

  const Descriptor& file;
  const std::function<bool()>& cancelled;
  ByteWriter rest;
  Index end = 0;
};

struct JobReader {
  template <typename T>
  T next() {
    T value{};
    rest(value);
    return value;
  }

  template <typename... Pointer>
  void read_array(std::variant<Pointer...>& pointer) {
    const auto type = next<std::size_t>();
    const void* items = file + next<Index>();
    pointer = std::array{std::variant<Pointer...>(static_cast<Pointer>(items))...}.at(type);
  }

  SparseMatrix sparse() {
    SparseMatrix matrix;
    rest(matrix.layout, matrix.rows, matrix.columns);
    read_array(matrix.starts);
    read_array(matrix.indices);
    read_array(matrix.values);
    return matrix;
  }
  DenseMatrix dense() {
    DenseMatrix matrix{{}, next<Index>(), next<Index>()};
    read_array(matrix.values);
    return matrix;
  }

  const std::byte* file;
  ByteReader rest;
};

/// Passes the members of a column's values to a ByteWriter or a ByteReader.
template <typename Coder, typename Values>
void transfer_values(Coder& code, Values& values) {
  if constexpr (requires { values.codes; }) {
    code(values.levels, values.codes);
  } else if constexpr (requires { values.days; }) {
    code(values.days);
  } else if constexpr (requires { values.size(); }) {
    code(values);
  }
}

void write_columns(ByteWriter& out, const std::vector<DataColumn>& columns) {
  out(columns.size());
  for (DataColumn column : columns) {
    if (const auto* lent = std::get_if<DataColumn::Borrowed>(&column.values))
      column.values = copy_as<double>(*lent);
    out(column.name, column.values.index());
    std::visit([&](const auto& values) { transfer_values(out, values); }, column.values);
  }
}

std::vector<DataColumn> read_columns_of(JobReader& in) {
  const std::array<decltype(DataColumn::values), 4> blanks{DataColumn::Numbers(), DataColumn::Texts(),
                                                           DataColumn::Categories(), DataColumn::Dates()};
  std::vector<DataColumn> columns(in.next<std::size_t>());
  for (DataColumn& column : columns) {
    column = {in.next<std::string>(), blanks.at(in.next<std::size_t>())};
    std::visit([&](auto& values) { transfer_values(in.rest, values); }, column.values);
  }
  return columns;
}

bool has_matrix(const Data& data) { return !std::holds_alternative<std::monostate>(data.matrix); }

}  // namespace

Report Job::run(const Resources& resources, const ReadGuard& guard) const {
  std::vector<Input> given;
  for (const Argument& input : inputs)
    given.push_back(input.data < 0 ? Input(input.name) : Input(input.name, data[input.data]));
  std::vector<Setting> options;
  for (const Argument& one : settings) {
    options.push_back(one.data >= 0 ? Setting(one.name, data[one.data])
                                    : Setting(one.name, one.text ? Value(*one.text) : Value(one.items)));
  }
  const auto spelling = [this](std::string_view text) {
    return respell(is_for_r ? r_language : python, text);
  };
  return run_guarded(command, options, given, resources, {.html = true, .spelling = spelling}, guard);
}

Descriptor store_job(const Job& job, const std::function<bool()>& cancelled) {
  // On disk, the copy of a matrix takes only memory that the system can reclaim.
  Descriptor file = std::ranges::any_of(job.data, has_matrix) ? Descriptor::scratch_on_disk()
                                                              : Descriptor::scratch_in_memory();
  JobWriter out{file, cancelled};
  out.rest(job.is_for_r, job.command, job.inputs, job.settings, job.data.size());
  for (const Data& data : job.data) {
    out.rest(data.samples, data.features, data.samples_name, data.is_numbered, data.layer, has_matrix(data),
             std::holds_alternative<SparseMatrix>(data.matrix));
    std::visit(out, data.matrix);
    write_columns(out.rest, data.columns);
    write_columns(out.rest, data.feature_columns);
  }
  out.rest(out.end);
  file.write_at(out.end, out.rest.bytes());
  return file;
}

Job load_job(const Descriptor& file) {
  const Index size = file.size();
  void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (memory == MAP_FAILED) throw resource_error("cannot map {}: {}", file.name(), std::strerror(errno));
  const std::span bytes(static_cast<const std::byte*>(memory), size);
  JobReader in{bytes.data(), ByteReader(bytes.subspan(from_bytes<Index>(bytes.last(sizeof(Index)))))};
  Job job;
  in.rest(job.is_for_r, job.command, job.inputs, job.settings);
  job.data.resize(in.next<std::size_t>());
  for (Data& data : job.data) {
    in.rest(data.samples, data.features, data.samples_name, data.is_numbered, data.layer);
    const bool is_matrix = in.next<bool>();
    if (in.next<bool>()) {
      data.matrix = in.sparse();
    } else if (is_matrix) {
      data.matrix = in.dense();
    }
    data.columns = read_columns_of(in);
    data.feature_columns = read_columns_of(in);
  }
  return job;
}

}  // namespace mmdkit::bindings
