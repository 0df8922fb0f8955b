#include "analyses/associate/unit_kernel.hpp"

#include <fmt/core.h>

#include "kernel/sums/design_sums.hpp"
#include "parallel/rehearsal.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::associate {
namespace {

Index strips_bytes(const Grid& grid, Index strips) {
  return strips * strip_width * grid.side() * Index{sizeof(double)};
}

/// Collective. The memory of a batch of `strips`. Classes take two strips where vectors take one.
Index batch_bytes(const Context& context, const Grid& grid, Index strips, Index width) {
  return pass_bytes(context, grid, {0, strips * strip_width, strips_bytes(grid, strips)}) +
         context.comm.max(context.threads) * Basis::bytes(grid.rows(), width + 6);
}

}  // namespace

/// Some subspaces, as strips that travel with this rank's rows.
class UnitKernel::Batch {
 public:
  /// Collective. Takes the subspaces from `first` on that fit into so many columns.
  Batch(const Context& context, const UnitKernel& kernel, const Subspaces& spaces, Index first, Index columns)
      : kernel_(kernel),
        grid_(kernel.tiles_.grid()),
        spaces_(spaces),
        first_(first),
        own_(grid_.block_of(context.comm.rank(), context.comm.size())),
        layers_(spaces.classes ? 2 : 1) {
    for (Index space = first; space < spaces.count && starts_.back() + spaces.width(space) <= columns;
         ++space)
      starts_.push_back(starts_.back() + spaces.width(space));
    found_.resize(starts_.size() - 1);
    strips_ = divide_up(starts_.back(), strip_width);
    context.comm.all_or_none([&] { cargo_ = Buffer<double>(own_.size() * strips_ * strip_size()); });
    parallel_for(context.threads, own_.size(), [&](Index tile, int /*thread*/) {
      std::fill_n(&cargo_[tile * strips_ * strip_size()], strips_ * strip_size(), 0.0);
    });
    fill(context);
  }

  /// Collective.
  std::vector<Projection> project(const Context& context) && {
    PassPlan plan = kernel_.plan(fmt::format("{} to {}", first_, first_ + size()),
                                 {{"forms", sum::VectorForms{starts_, /*of_classes=*/layers_ == 2}}});
    plan.cargo = std::as_bytes(cargo_.span());
    plan.cargo_bytes_per_tile = strips_bytes(grid_, strips_ * layers_);
    const std::vector<double> halves = run_pass(context, kernel_.tiles_, plan).take("forms");
    for (Index space = 0; space < size(); ++space) found_[space].ss = 2.0 * halves[space];
    return std::move(found_);
  }

 private:
  [[nodiscard]] Index size() const { return std::ssize(found_); }
  [[nodiscard]] Index strip_size() const { return layers_ * grid_.side() * strip_width; }

  void fill(const Context& context) {
    // A thread takes about a strip at a time, so that it has the cache lines to itself.
    const Index parts = std::min(size(), strips_);
    for (Index done = 0; context.comm.any(done < parts); end_round(context)) {
      context.comm.all_or_none([&] {
        if (done == parts) return;
        done += parallel_for_a_while(context.threads, parts - done, context.round_seconds, [&](Index i, int) {
          for (const Index space : indices(even_part(size(), parts, done + i))) make(space);
        });
      });
    }
  }

  void make(Index space) {
    if (spaces_.classes) {
      const Classes classes = spaces_.classes(first_ + space);
      put(starts_[space], 0, [&](Index unit) { return static_cast<double>(classes.of[unit]); });
      put(starts_[space], 1, [&](Index unit) { return classes.weight(unit); });
      found_[space].df = classes.count();
      return;
    }
    const Basis basis = spaces_.basis(first_ + space);
    for (Index k = 0; k < basis.size(); ++k)
      put(starts_[space] + k, 0, [vector = basis[k]](Index unit) { return vector[unit]; });
    found_[space].df = basis.size();
  }

  template <typename OfUnit>
  void put(Index column, Index layer, const OfUnit& of_unit) {
    for (Index tile = 0; tile < own_.size(); ++tile) {
      double* to = &cargo_[(tile * strips_ + column / strip_width) * strip_size() +
                           layer * grid_.side() * strip_width + column % strip_width];
      const Range rows = grid_.rows_of(own_.begin + tile);
      for (Index i = 0; i < rows.size(); ++i)
        to[i * strip_width] = of_unit(kernel_.units_.of[rows.begin + i]);
    }
  }

  const UnitKernel& kernel_;
  const Grid& grid_;
  const Subspaces& spaces_;
  Index first_;
  Range own_;
  Index layers_;
  /// Each subspace's first column, and then the number of columns.
  std::vector<Index> starts_{0};
  Index strips_ = 0;
  Buffer<double> cargo_;
  std::vector<Projection> found_;
};

PassPlan UnitKernel::plan(std::string key, std::vector<NamedSum> sums) const {
  PassPlan plan{.key = std::move(key), .kernels = {{kernel_, std::move(sums)}}, .with_diagonal = true};
  if (units_.count() < units_.items())
    plan.row_weights = each_row([this](Index row) { return units_.weight(row); });
  return plan;
}

std::vector<std::vector<double>> UnitKernel::class_sums(const Context& context,
                                                        std::span<const Classes* const> partitions) const {
  std::vector<NamedSum> wanted;
  for (const Classes* classes : partitions) {
    wanted.push_back(
        {fmt::format("partition {}", wanted.size()),
         sum::InClass{each_row([this, classes](Index row) { return classes->of[units_.of[row]]; })}});
  }
  PassResult result = run_pass(context, tiles_, plan("class sums", wanted));
  std::vector<std::vector<double>> sums;
  sums.reserve(wanted.size());
  for (const NamedSum& sum : wanted)
    sums.push_back(units_.sums(context.comm.concatenate(result.take(sum.name))));
  return sums;
}

std::vector<Projection> UnitKernel::project(const Context& context, const Subspaces& spaces,
                                            Index batch_width) const {
  const std::string key = "projections";
  const Grid& grid = tiles_.grid();
  Index widest = 1;
  for (Index space = 0; space < spaces.count; ++space) widest = std::max(widest, spaces.width(space));
  const Index layers = spaces.classes ? 2 : 1;
  const Index fixed = batch_bytes(context, grid, 0, widest);
  const Index fitting = (context.memory_bytes - fixed) / (batch_bytes(context, grid, layers, widest) - fixed);
  const Index columns = strip_width * std::max(divide_up(widest, strip_width),
                                               std::min(fitting, batch_width / layers / strip_width));

  auto found = context.recall<std::vector<Projection>>(key).value_or(std::vector<Projection>());
  Progress progress(*context.log, "permutations", spaces.count, std::ssize(found));
  const Rehearsal::Stage stage(context);
  Context part = context.within("batch/");
  while (std::ssize(found) < spaces.count) {
    const Index first = std::ssize(found);
    part.log = std::make_shared<Log>(context.log->for_part());
    std::ranges::copy(Batch(part, *this, spaces, first, columns).project(part), std::back_inserter(found));
    part.journal.forget_all();
    if (stage.skips_rest(std::ssize(found), spaces.count)) found.resize(spaces.count, found.back());
    progress.update(std::ssize(found));
    end_stage(context, key, [&] { return to_bytes(found); });
  }
  return found;
}

Index UnitKernel::bytes(const Context& context, const Grid& grid, Index partitions, Index width) {
  const Index strips = std::max<Index>(divide_up(width, strip_width), 4);
  return std::max(pass_bytes(context, grid, {.row_sums = partitions}),
                  batch_bytes(context, grid, strips, width)) +
         Basis::bytes(grid.rows(), partitions + 2);
}

}  // namespace mmdkit::associate
