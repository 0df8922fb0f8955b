#include "api/distributed_samples.hpp"

#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "parallel/distributed_bytes.hpp"

namespace mmdkit {
namespace {

constexpr Index value_bytes = sizeof(double);

}  // namespace

Data distributed_data(const Communicator& comm, const std::string& name, const Samples& own) {
  const DenseMatrix matrix = own.matrix();
  const double* const values = std::get<const double*>(matrix.values);
  // A rank without rows need not know the features.
  const auto first = static_cast<int>(comm.min(matrix.rows > 0 ? comm.rank() : comm.size() - 1));
  Index columns = matrix.columns;
  Data data{.features = own.features};
  comm.broadcast(columns, first);
  comm.broadcast(data.features, first);
  comm.all_or_none([&] {
    if (matrix.rows == 0) return;
    if (matrix.rows < 0 || matrix.columns < 1 || values == nullptr) {
      throw input_error("{} is {} x {}{} on rank {}; give a matrix with one sample in each row", name,
                        matrix.rows, matrix.columns, values == nullptr ? " with no values" : "", comm.rank());
    }
    if (matrix.columns != columns) {
      throw input_error("{} has {} on rank {} and {} on rank {}; give all ranks the same features", name,
                        count_of(columns, "column"), first, matrix.columns, comm.rank());
    }
    if (own.features != data.features) {
      throw input_error("{}.features differs between ranks {} and {}; give all ranks the same, in one order",
                        name, first, comm.rank());
    }
  });

  const DistributedBytes bytes(
      comm, matrix.rows * columns * value_bytes, [=](Index at, std::span<std::byte> out) {
        Index i = at / value_bytes / columns;
        Index j = at / value_bytes % columns;
        for (Index to = 0; to < std::ssize(out); to += value_bytes) {
          std::memcpy(&out[to], &values[i * matrix.row_step + j * matrix.column_step], value_bytes);
          if (++j < columns) continue;
          j = 0;
          ++i;
        }
      });
  data.matrix = StreamedMatrix{comm.sum(matrix.rows), columns, [=](Index row, Index count, double* out) {
                                 bytes.read(row * columns * value_bytes,
                                            std::as_writable_bytes(std::span(out, count * columns)));
                               }};
  return data;
}

DataColumn::Categories joined_names(const Communicator& comm, const std::string& what,
                                    const DataColumn::Texts& own, Index own_rows) {
  comm.all_or_none([&] {
    if (std::ssize(own) == own_rows) return;
    throw input_error("{} has {} for {} on rank {}; give one for each of a rank's rows, or none on any rank",
                      what, count_of(std::ssize(own), "name"), count_of(own_rows, "row"), comm.rank());
  });
  const auto distinct = [](const DataColumn::Texts& names) {
    const std::set<std::string> sorted(names.begin(), names.end());
    return DataColumn::Texts(sorted.begin(), sorted.end());
  };
  DataColumn::Categories all{distinct(comm.concatenate(distinct(own)))};
  for (const std::string& name : own)
    all.codes.push_back(
        static_cast<std::int32_t>(std::ranges::lower_bound(all.levels, name) - all.levels.begin()));
  all.codes = comm.concatenate(std::move(all.codes));
  return all;
}

std::vector<double> callers_row_sums(const Communicator& comm, std::vector<double> held,
                                     const SampleSizes& sizes, const Samples& x, const Samples& y) {
  if (!comm.any(!held.empty())) return held;
  const Index units = sizes.m_units + sizes.n_units;
  const bool is_whole = !comm.any(std::ssize(held) < units);
  if (!x.spread || !y.spread || units != comm.sum(x.rows() + y.rows()))
    return is_whole ? held : comm.concatenate(std::move(held));

  const DistributedBytes all(
      comm, std::as_bytes(std::span(held).first(is_whole && !comm.is_root() ? 0 : held.size())));
  const auto rows_before = [&](const Samples& own) {
    const std::vector<Index> rows = comm.all_gather(own.rows());
    return std::reduce(rows.begin(), rows.begin() + comm.rank());
  };
  const Index first_x = rows_before(x);
  const Index first_y = sizes.m_units + rows_before(y);
  std::vector<double> own;
  comm.all_or_none([&] {
    own.resize(x.rows() + y.rows());
    all.read(first_x * value_bytes, std::as_writable_bytes(std::span(own).first(x.rows())));
    all.read(first_y * value_bytes, std::as_writable_bytes(std::span(own).last(y.rows())));
  });
  return own;
}

}  // namespace mmdkit
