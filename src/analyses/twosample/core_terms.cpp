#include "analyses/twosample/core_terms.hpp"

#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::twosample {
namespace {

/// Shuffled rows lie all over a file, so large blocks save reading its chunks again and again.
constexpr Index most_block_bytes = Index{64} << 20;

/// The distinct rows of some quadruples, read in ascending order.
class RowBlock {
 public:
  RowBlock(const Communicator& comm, const RowSource& rows, std::span<const Quadruple> quadruples) {
    for (const auto& [x, other_x, y, other_y] : quadruples)
      row_list_.insert(row_list_.end(), {x, other_x, y, other_y});
    std::ranges::sort(row_list_);
    row_list_.erase(std::unique(row_list_.begin(), row_list_.end()), row_list_.end());
    values_ = fetch_rows(comm, rows, row_list_);
  }

  [[nodiscard]] double pair(Geometry geometry, Index first, Index second) const {
    if (!is_given(geometry)) return pair_number(geometry, row(first), row(second));
    const double given = row(first)[second];
    return is_distance(geometry) ? given * given : given;
  }

 private:
  [[nodiscard]] std::span<const double> row(Index number) const {
    return values_.row(std::ranges::lower_bound(row_list_, number) - row_list_.begin());
  }

  std::vector<Index> row_list_;
  Matrix values_;
};

}  // namespace

std::vector<double> core_terms(const Context& context, const RowSource& rows, const Kernel& kernel,
                               std::span<const Quadruple> quadruples) {
  const Communicator& comm = context.comm;
  const Index bytes_each = 4 * (rows.columns() + 1) * Index{sizeof(double)};
  const Context rest =
      context.holding(rows.held_bytes() + std::ssize(quadruples) * 2 * Index{sizeof(Quadruple)});
  rest.require(bytes_each);
  const Index step = std::max<Index>(1, std::min(rest.memory_bytes, most_block_bytes) / bytes_each);
  const Range places = comm.part(std::ssize(quadruples));
  const auto own = quadruples.subspan(places.begin, places.size());
  std::vector<double> terms(own.size());

  // Reading is collective, so every rank takes as many turns as the one with the most to do.
  const Index most = comm.max(places.size());
  Progress progress(*context.log, "terms", most);
  for (Index first = 0; first < most; first += step) {
    const Range part{std::min(first, places.size()), std::min(first + step, places.size())};
    const RowBlock block(comm, rows, own.subspan(part.begin, part.size()));
    const auto k = [&](Index a, Index b) { return kernel(block.pair(kernel.geometry(), a, b)); };
    parallel_for(context.threads, context.threads, [&](Index piece, int /*thread*/) {
      const Range run = even_part(part.size(), context.threads, piece);
      for (Index i = part.begin + run.begin; i < part.begin + run.end; ++i) {
        const auto& [x, other_x, y, other_y] = own[i];
        terms[i] = (k(x, other_x) - k(x, other_y)) + (k(y, other_y) - k(other_x, y));
      }
    });
    progress.update(std::min(first + step, most));
    end_round(context);
  }
  return comm.concatenate(std::move(terms));
}

}  // namespace mmdkit::twosample
