#include "engine/landmarks/feature_blocks.hpp"

#include "kernel/algebra/dense.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

constexpr Index double_bytes = sizeof(double);
/// Rows that are gathered for one product.
constexpr Index gathered_rows = 96;

class ScaledColumns final : public FeatureMap {
 public:
  ScaledColumns(std::vector<double> centres, std::vector<double> scales)
      : centres_(std::move(centres)), scales_(std::move(scales)) {}

  [[nodiscard]] Index width() const override { return round_up(std::ssize(centres_), dense_step); }
  [[nodiscard]] Index held_bytes() const override { return 2 * width() * double_bytes; }
  void apply(MatrixView rows, std::byte* /*scratch*/, MutableMatrixView features) const override {
    for (Index i = 0; i < rows.rows; ++i) {
      for (Index k = 0; k < rows.columns; ++k) features(i, k) = (rows(i, k) - centres_[k]) * scales_[k];
      std::ranges::fill(features.row(i).subspan(rows.columns), 0.0);
    }
  }

 private:
  std::vector<double> centres_;
  std::vector<double> scales_;
};

/// Blocks are so large that adding its sums exactly costs little beside making them, unless rows are wide.
Index block_rows_for(Index columns) { return columns <= 512 ? 576 : columns <= 4096 ? 144 : 48; }

/// The number of blocks that are read at once for each thread.
Index blocks_per_turn(Index columns) {
  return std::clamp<Index>((Index{1} << 20) / (block_rows_for(columns) * columns * double_bytes), 1, 8);
}

/// A sweep as a checkpoint holds it, for any layout to take up.
struct SweepState {
  std::vector<char> done;
  ExactSums totals = ExactSums();

  auto fields() { return MMDKIT_NAMED(done, totals); }
};

/// Adds the products and the sum of a block's rows, of which those with a weight are first gathered.
void add_weighted_moments(const FeatureBlock& block, std::span<const double> weights, Matrix& gathered,
                          MutableMatrixView products, double* sum) {
  const MutableMatrixView plain = gathered.view().row_block({0, gathered_rows});
  const MutableMatrixView scaled = gathered.view().row_block({gathered_rows, 2 * gathered_rows});
  std::array<double, gathered_rows> factors{};
  for (Index next = 0; next < block.rows.size();) {
    Index count = 0;
    for (; next < block.rows.size() && count < gathered_rows; ++next) {
      if (weights[next] == 0.0) continue;
      factors[count] = weights[next];
      std::ranges::copy(block.features.row(next), plain.row(count).begin());
      std::ranges::transform(plain.row(count), scaled.row(count).begin(),
                             [factor = weights[next]](double value) { return factor * value; });
      ++count;
    }
    add_transposed_product(plain.row_block({0, count}), scaled, products, Sparsity::upper_result);
    add_scaled_rows(plain.row_block({0, count}), factors.data(), sum);
  }
}

}  // namespace

std::shared_ptr<const FeatureMap> scaled_columns(std::vector<double> centres, std::vector<double> scales) {
  return std::make_shared<ScaledColumns>(std::move(centres), std::move(scales));
}

FeatureBlocks::FeatureBlocks(const Context& context, SourcePointer rows,
                             std::shared_ptr<const FeatureMap> map, bool keep)
    : rows_(std::move(rows)), map_(std::move(map)), block_rows_(block_rows_for(rows_->columns())) {
  const Index blocks = divide_up(rows_->rows(), block_rows_);
  const Index most_blocks = divide_up(blocks, context.comm.size());
  const Index threads = context.comm.max(context.threads);
  const Index row_bytes = block_rows_ * rows_->columns() * double_bytes;
  const Index feature_bytes = block_rows_ * width() * double_bytes;
  own_ = context.comm.part(blocks);
  turn_blocks_ = std::min(most_blocks, threads * blocks_per_turn(rows_->columns()));
  held_bytes_ =
      map_->held_bytes() + turn_blocks_ * row_bytes + threads * (map_->scratch_bytes() + feature_bytes);
  context.require(held_bytes_, "use fewer threads");
  keeps_ = keep && most_blocks * feature_bytes <= (context.memory_bytes - held_bytes_) / 4 * 3;
  if (keeps_) held_bytes_ += most_blocks * feature_bytes;
  context.comm.all_or_none([&] {
    staging_ = Matrix(turn_blocks_ * block_rows_, rows_->columns());
    if (keeps_) kept_ = Matrix(own_.size() * block_rows_, width());
    for (int thread = 0; thread < context.threads; ++thread)
      workspaces_.push_back({Buffer<std::byte>(map_->scratch_bytes()), Matrix(block_rows_, width())});
  });
}

MutableMatrixView FeatureBlocks::kept_features(Index block) {
  const Index first = (block - own_.begin) * block_rows_;
  return kept_.view().row_block({first, first + rows_of({block, block + 1}).size()});
}

void FeatureBlocks::take_turn(const Context& context, std::span<const Index> blocks,
                              const std::function<void(const FeatureBlock&)>& work) {
  if (!filled_) {
    std::vector<Index> row_list;
    for (const Index block : blocks)
      std::ranges::copy(indices(rows_of({block, block + 1})), back_inserter(row_list));
    fetch_rows(context.comm, *rows_, row_list, {0, rows_->columns()},
               staging_.view().row_block({0, std::ssize(row_list)}));
  }
  const auto take = [&](Index i, int thread) {
    const Range rows = rows_of({blocks[i], blocks[i] + 1});
    auto& [scratch, fresh] = workspaces_[thread];
    const MutableMatrixView features =
        keeps_ ? kept_features(blocks[i]) : fresh.view().row_block({0, rows.size()});
    if (!filled_)
      map_->apply(staging_.view().row_block({i * block_rows_, i * block_rows_ + rows.size()}), scratch.data(),
                  features);
    work({rows, features, thread});
  };
  context.comm.all_or_none([&] { parallel_for(context.threads, std::ssize(blocks), take); });
}

void FeatureBlocks::sweep(const Context& context, std::span<const Index> blocks,
                          const std::function<void(const FeatureBlock&)>& work,
                          const std::function<void(Index)>& after_round) {
  const Index count = std::ssize(blocks);
  const Index most = context.comm.max(count);
  const Index step = filled_ ? 64 * turn_blocks_ : turn_blocks_;
  // Reading is collective, so every rank takes as many turns as the one with the most blocks.
  for (Index first = 0; first < most; first += step) {
    const Range turn{std::min(first, count), std::min(first + step, count)};
    take_turn(context, blocks.subspan(turn.begin, turn.size()), work);
    if (context.comm.any(round_.seconds() >= context.round_seconds)) {
      after_round(turn.end);
      round_ = {};
    }
  }
  if (keeps_ && !filled_) filled_ = !context.comm.any(count < own_.size());
}

void FeatureBlocks::visit(const Context& context, const std::function<void(const FeatureBlock&)>& work) {
  sweep(context, indices(own_), work, [&](Index /*done*/) { end_round(context); });
}

std::vector<double> FeatureBlocks::sum(const Context& context, Index size, const Terms& work,
                                       const std::string& name) {
  const Communicator& comm = context.comm;
  std::vector<ExactSums> totals;
  Matrix terms;
  comm.all_or_none([&] {
    totals.assign(context.threads, ExactSums(size));
    terms = Matrix(context.threads, round_up(size, 8));
  });
  std::vector<char> done(own_.size());
  if (auto state = name.empty() ? std::nullopt : context.recall<SweepState>(name)) {
    std::copy_n(state->done.begin() + own_.begin, own_.size(), done.begin());
    if (comm.is_root()) totals.front() = std::move(state->totals);
  }
  std::vector<Index> left = indices(own_);
  std::erase_if(left, [&](Index block) { return done[block - own_.begin] != 0; });

  const auto summed = [&] {
    ExactSums all = totals.front();
    for (int thread = 1; thread < context.threads; ++thread) all.merge(totals[thread]);
    comm.sum(all);
    return all;
  };
  const auto state = [&] { return to_bytes(SweepState{comm.concatenate(done), summed()}); };
  const auto add_block = [&](const FeatureBlock& block) {
    const std::span<double> own_terms = terms.row(block.thread).first(size);
    std::ranges::fill(own_terms, 0.0);
    work(block, own_terms);
    totals[block.thread].add(own_terms);
    done[block.rows.begin / block_rows_ - own_.begin] = 1;
  };
  Progress progress(*context.log, "blocks of rows", name.empty() ? 0 : comm.sum(std::ssize(left)));
  sweep(context, left, add_block, [&](Index count) {
    progress.update(comm.sum(count));
    name.empty() ? end_round(context) : end_round(context, name, state);
  });
  if (!name.empty()) end_stage(context, name, state);
  return summed().values();
}

Index FeatureBlocks::sum_bytes_per_term(const Context& context) {
  return (context.comm.max(context.threads) + 3) * (ExactSums::bytes_per_sum + double_bytes);
}

std::vector<double> FeatureBlocks::times(const Context& context, std::span<const double> vector) {
  std::vector<double> own(own_rows().size());
  visit(context, [&](const FeatureBlock& block) {
    multiply_vector(block.features, vector.data(), &own[block.rows.begin - own_rows().begin]);
  });
  return context.comm.concatenate(std::move(own));
}

FeatureBlocks::WeightedSum FeatureBlocks::weighted_sum(const Context& context,
                                                       std::span<const double> weights) {
  std::vector<double> sums =
      sum(context, width() + 1, [&](const FeatureBlock& block, std::span<double> terms) {
        const double* const own_weights = &weights[block.rows.begin];
        std::vector<double> squares(block.rows.size());
        add_scaled_rows(block.features, own_weights, terms.data());
        squared_lengths(block.features, squares.data());
        terms.back() = std::inner_product(squares.begin(), squares.end(), own_weights, 0.0);
      });
  return {{sums.begin(), sums.end() - 1}, sums.back()};
}

FeatureBlocks::Moments FeatureBlocks::moments(const Context& context, std::span<const double> weights,
                                              std::span<const double> values) {
  const Index size = width();
  std::vector<Matrix> gathered(context.threads);
  context.comm.all_or_none([&] {
    for (Matrix& rows : gathered) rows = Matrix(2 * gathered_rows, size);
  });
  const std::vector<double> sums =
      sum(context, (size + 2) * size, [&](const FeatureBlock& block, std::span<double> terms) {
        const MutableMatrixView all{terms.data(), size + 2, size, size};
        add_scaled_rows(block.features, &values[block.rows.begin], &all(size + 1, 0));
        add_weighted_moments(block, weights.subspan(block.rows.begin), gathered[block.thread], all,
                             &all(size, 0));
      });
  return {Matrix(MatrixView{sums.data(), size, size, size}),
          {sums.end() - 2 * size, sums.end() - size},
          {sums.end() - size, sums.end()}};
}

const FeatureBlocks::Moments& FeatureBlocks::plain_moments(const Context& context) {
  if (plain_moments_) return *plain_moments_;
  const std::vector<double> ones(rows(), 1.0);
  return plain_moments_.emplace(moments(context, ones, ones));
}

Index FeatureBlocks::moments_bytes(const Context& context, Index width) {
  constexpr Index matrices_held = 5;
  return (width + 2) * width * (sum_bytes_per_term(context) + matrices_held * double_bytes) +
         context.comm.max(context.threads) * 2 * gathered_rows * width * double_bytes;
}

Index FeatureBlocks::working_bytes(const Context& context, Index rows, Index columns, Index width,
                                   Index scratch_bytes) {
  const Index threads = context.comm.max(context.threads);
  const Index block_rows = block_rows_for(columns);
  const Index staged_blocks = std::min(divide_up(rows, block_rows), threads * blocks_per_turn(columns));
  return staged_blocks * block_rows * columns * double_bytes +
         threads * (scratch_bytes + block_rows * width * double_bytes);
}

}  // namespace mmdkit
