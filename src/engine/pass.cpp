#include "engine/pass.hpp"

#include <fmt/core.h>

#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/block_sums.hpp"
#include "engine/schedule.hpp"
#include "kernel/narrow_sums.hpp"
#include "parallel/rehearsal.hpp"
#include "parallel/ring.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

constexpr double long_run_seconds = 3600.0;

/// The size of some rows' sums in a checkpoint, at most.
Index saved_bytes(const Grid& grid, Index tile_rows, const PassPlan& plan) {
  return tile_rows * plan.row_sums * (grid.side() + 1) * ExactSums::bytes_per_sum;
}

struct ThreadState {
  Buffer<std::byte> memory;
  std::vector<ExactSums> totals;
};

class Pass {
 public:
  Pass(const Context& context, TileSource& tiles, const PassPlan& plan,
       const std::function<void(TileJob&)>& work)
      : context_(context),
        comm_(context.comm),
        tiles_(tiles),
        grid_(tiles.grid()),
        plan_(plan),
        work_(work),
        own_(grid_.block_of(comm_.rank(), comm_.size())),
        schedule_(grid_, comm_.rank(), comm_.size(), tiles.band(), plan.wanted),
        load_(tiles.load(comm_)),
        own_sums_(own_, plan.row_sums) {
    comm_.all_or_none([&] {
      row_ring_.emplace(comm_, load_.block, block_bytes(load_.tile_bytes), schedule_.last_step());
      cargo_ring_.emplace(comm_, plan.cargo, block_bytes(plan.cargo_bytes_per_tile), schedule_.last_step());
      for (int thread = 0; thread < context.threads; ++thread) {
        threads_.push_back({Buffer<std::byte>(2 * grid_.tile_bytes(Precision::float64)),
                            std::vector<ExactSums>(plan.totals.begin(), plan.totals.end())});
      }
    });
  }

  PassResult run() {
    total_tiles_ = comm_.sum(schedule_.tiles_left());
    if (!plan_.name.empty()) {
      if (const auto saved = context_.journal.recall(comm_, plan_.name)) restore(*saved);
    }
    tiles_at_start_ = comm_.sum(schedule_.tiles_left());
    if (tiles_at_start_ > 0) run_steps();
    if (!plan_.name.empty()) end_stage(context_, plan_.name, [this] { return state(); });

    PassResult result{grid_.rows_of(own_), {}, {}};
    for (Index which = 0; which < whole_row_sums_; ++which)
      result.row_sums.push_back(own_sums_.values(grid_, which));
    for (const ExactSums& total : summed_totals()) result.totals.push_back(total.values());
    return result;
  }

 private:
  class Job;

  [[nodiscard]] std::vector<Index> block_bytes(Index bytes_per_tile) const {
    std::vector<Index> sizes(grid_.owners(comm_.size()));
    for (int rank = 0; rank < std::ssize(sizes); ++rank)
      sizes[rank] = grid_.block_of(rank, comm_.size()).size() * bytes_per_tile;
    return sizes;
  }

  /// The owner that lies `steps` places round the ring.
  [[nodiscard]] int peer(Index steps) const {
    const int owners = grid_.owners(comm_.size());
    return static_cast<int>((comm_.rank() + steps % owners + owners) % owners);
  }

  void run_steps() {
    Progress progress(*context_.log, "tiles", total_tiles_, total_tiles_ - tiles_at_start_,
                      /*prepares=*/plan_.name.empty());
    const Rehearsal::Stage stage(context_);
    Context between_rounds = context_;
    between_rounds.cancelled = [this] {
      return was_cancelled_ || (context_.cancelled && context_.cancelled());
    };
    for (Index step = 0; step <= schedule_.last_step(); ++step) {
      begin_step(step);
      for (bool more = true; more;) {
        comm_.all_or_none([&] { more = take_tiles(); });
        const Index done = comm_.sum(tiles_done_);
        more = comm_.any(more) && done < tiles_at_start_;
        if (!more) return_sums(step);
        if (done == tiles_at_start_) return;
        progress.update(total_tiles_ - tiles_at_start_ + done);
        advise(done);
        if (!plan_.name.empty() && stage.skips_rest(done, tiles_at_start_)) return touch_all_sums();
        const auto whole_state = [&] {
          if (more) return_sums(step);
          return state();
        };
        plan_.name.empty() ? end_round(between_rounds) : end_round(between_rounds, plan_.name, whole_state);
      }
    }
  }

  /// For a dry run: takes the memory that the tiles left out would.
  void touch_all_sums() {
    const std::vector<double> zeros(grid_.side());
    for (Index tile_row = own_.begin; tile_row < own_.end; ++tile_row) {
      for (Index which = 0; which < plan_.row_sums; ++which)
        own_sums_.add(tile_row, which, std::span(zeros).first(grid_.rows_of(tile_row).size()));
    }
  }

  void begin_step(Index step) {
    comm_.all_or_none([&] {
      schedule_.begin_step(step);
      visiting_ = grid_.block_of(peer(step), comm_.size());
      visiting_sums_.emplace(visiting_ == own_ ? Range() : visiting_, plan_.row_sums);
    });
    // Straight after an agreement, so that no block is sent to a rank that has failed and will not take it.
    for (Ring* ring : {&*row_ring_, &*cargo_ring_}) step == 0 ? ring->start() : ring->advance();
  }

  /// Works for a round. Returns whether the step may have more tiles.
  bool take_tiles();

  /// A source may give up a batch when the run is cancelled. The round then ends as any other, so that the
  /// checkpoint has the tiles before it.
  void prepare_batch() {
    try {
      tiles_.prepare(batch_, context_.threads);
    } catch (const Error& error) {
      if (error.status() != Status::interrupted) throw;
      was_cancelled_ = true;
    }
  }

  /// The sums of the visiting block's rows go straight back to its owner, after the step or for a checkpoint.
  void return_sums(Index step) {
    if (plan_.row_sums == 0) return;
    const bool idle = own_.empty() || visiting_ == own_;
    const Bytes sums = idle ? comm_.exchange({}, Communicator::no_peer, Communicator::no_peer)
                            : comm_.exchange(to_bytes(visiting_sums_->take()), peer(step), peer(-step));
    if (!idle) own_sums_.merge(from_bytes<BlockSums::Lists>(sums));
  }

  void advise(Index done) {
    if (advised_ || plan_.faster_way.empty() || done == 0 || clock_.seconds() < 1.0) return;
    advised_ = true;
    const double seconds =
        clock_.seconds() * static_cast<double>(tiles_at_start_) / static_cast<double>(done);
    if (seconds < long_run_seconds) return;
    context_.log->note(
        fmt::format("note: the exact run will take about {}; {}", duration_text(seconds), plan_.faster_way));
  }

  [[nodiscard]] std::vector<ExactSums> summed_totals() const {
    std::vector<ExactSums> totals = threads_.front().totals;
    for (std::size_t which = 0; which < totals.size(); ++which) {
      for (std::size_t thread = 1; thread < threads_.size(); ++thread)
        totals[which].merge(threads_[thread].totals[which]);
      comm_.sum(totals[which]);
    }
    return totals;
  }

  /// The next offsets, the totals, and then each list of row sums. It covers all tile rows, so that any
  /// layout can take it up, and is put together in place, since it can be the largest thing on the root.
  Bytes state() {
    Bytes bytes = to_bytes(comm_.concatenate(schedule_.next_offsets()), summed_totals());
    if (!comm_.is_root()) bytes.clear();
    bytes.reserve(bytes.size() +
                  saved_bytes(grid_, comm_.is_root() ? grid_.tile_rows() : own_.size(), plan_));
    for (Index place = 0; place < std::ssize(own_sums_.lists()); ++place) {
      if (place % plan_.row_sums >= whole_row_sums_) continue;
      const Bytes part = to_bytes(own_sums_.lists()[place]);
      bytes.insert(bytes.end(), part.begin(), part.end());
    }
    comm_.append_on_root(bytes);
    return bytes;
  }

  void restore(const Bytes& state) {
    ByteReader reader(state);
    std::vector<Index> next_offsets;
    std::vector<ExactSums> totals;
    reader(next_offsets, totals);
    std::copy_n(next_offsets.begin() + own_.begin, own_.size(), schedule_.next_offsets().begin());
    // Earlier versions kept further totals, and fewer row sums.
    totals.resize(plan_.totals.size());
    if (comm_.is_root()) threads_.front().totals = std::move(totals);
    ExactSums list;
    Index lists = 0;
    for (ByteReader counter = reader; !counter.rest().empty(); ++lists) counter(list);
    whole_row_sums_ = lists / grid_.tile_rows();
    for (Index place = 0; place < own_.end * whole_row_sums_; ++place) {
      reader(list);
      if (const Index tile_row = place / whole_row_sums_; own_.contains(tile_row))
        own_sums_.merge({&list, 1}, (tile_row - own_.begin) * plan_.row_sums + place % whole_row_sums_);
    }
  }

  const Context& context_;
  const Communicator& comm_;
  TileSource& tiles_;
  const Grid& grid_;
  const PassPlan& plan_;
  const std::function<void(TileJob&)>& work_;
  Range own_;
  Schedule schedule_;
  TileSource::Load load_;
  std::optional<Ring> row_ring_;
  std::optional<Ring> cargo_ring_;
  std::vector<ThreadState> threads_;
  BlockSums own_sums_;

  Range visiting_;
  std::optional<BlockSums> visiting_sums_;
  /// What remains of the batch that the source has prepared.
  std::vector<TilePosition> batch_;

  Stopwatch clock_;
  Index whole_row_sums_ = plan_.row_sums;
  Index total_tiles_ = 0;
  Index tiles_at_start_ = 0;
  Index tiles_done_ = 0;
  bool advised_ = false;
  bool was_cancelled_ = false;
};

class Pass::Job final : public TileJob {
 public:
  Job(Pass& pass, TilePosition position, int thread_number)
      : pass_(pass), state_(pass.threads_[thread_number]) {
    at = position;
    rows = pass.grid_.rows_of(at.row);
    columns = pass.grid_.rows_of(at.column);
    row_cargo = pass.plan_.cargo.data() + (at.row - pass.own_.begin) * pass.plan_.cargo_bytes_per_tile;
    column_cargo = visiting_part(*pass.cargo_ring_, pass.plan_.cargo_bytes_per_tile);
    thread = thread_number;
    scratch = state_.memory.data() + pass.grid_.tile_bytes(Precision::float64);
  }

  Tile pairs() override {
    return pass_.tiles_.tile(at, visiting_part(*pass_.row_ring_, pass_.load_.tile_bytes),
                             state_.memory.data());
  }
  bool sum_without_pairs(const Kernel& kernel, const TileWeights& weights, TileSums& sums) override {
    const bool whole = pass_.grid_.tile(at, Precision::float64, nullptr).whole();
    if (!whole || kernel.kind != KernelKind::gaussian || !is_euclidean(kernel.geometry())) return false;
    const auto runs = pass_.tiles_.narrow_rows(at, visiting_part(*pass_.row_ring_, pass_.load_.tile_bytes));
    return runs && runs->front().precision == Precision::float64 &&
           sum_narrow_gaussian(kernel.bandwidth, runs->front(), runs->back(), weights, sums);
  }
  void add_to_rows(Index which, const double* terms) override {
    pass_.own_sums_.add(at.row, which, {terms, terms + rows.size()});
  }
  void add_to_columns(Index which, const double* terms) override {
    BlockSums& sums = pass_.visiting_ == pass_.own_ ? pass_.own_sums_ : *pass_.visiting_sums_;
    sums.add(at.column, which, {terms, terms + columns.size()});
  }
  void add_to_total(Index which, std::span<const double> terms, Index first) override {
    state_.totals[which].add(terms, first);
  }

 private:
  [[nodiscard]] const std::byte* visiting_part(const Ring& ring, Index bytes_per_tile) const {
    return ring.current().data() + (at.column - pass_.visiting_.begin) * bytes_per_tile;
  }

  Pass& pass_;
  ThreadState& state_;
};

bool Pass::take_tiles() {
  const double seconds = context_.round_seconds;
  const auto take = [this](Index i, int thread) {
    Job job(*this, batch_[i], thread);
    work_(job);
    if (thread != 0) return;
    row_ring_->poll();
    cargo_ring_->poll();
  };
  const Stopwatch clock;
  do {
    if (batch_.empty()) {
      batch_ = schedule_.next_batch();
      if (batch_.empty()) return false;
      prepare_batch();
      if (was_cancelled_) break;
    }
    const Index done =
        parallel_for_a_while(context_.threads, std::ssize(batch_), seconds - clock.seconds(), take);
    schedule_.mark_done(std::span(batch_).first(done));
    batch_.erase(batch_.begin(), batch_.begin() + done);
    tiles_done_ += done;
    context_.log->count_tiles(done);
  } while (clock.seconds() < seconds);
  return true;
}

}  // namespace

PassResult run_pass(const Context& context, TileSource& tiles, const PassPlan& plan,
                    const std::function<void(TileJob&)>& work) {
  return Pass(context, tiles, plan, work).run();
}

Index pass_bytes(const Context& context, const Grid& grid, const PassPlan& plan) {
  const int ranks = context.comm.size();
  const Index threads = context.comm.max(context.threads);
  const Index block = grid.largest_block(ranks).size();
  const Index totals = std::accumulate(plan.totals.begin(), plan.totals.end(), Index{0});
  // On several ranks, the visiting block's sums and the messages that carry them stand beside a rank's own.
  const Index row_copies = ranks == 1 ? 1 : 4;
  const Index saved = context.journal.holds_states() ? 2 * saved_bytes(grid, grid.tile_rows(), plan) : 0;
  return saved + grid.blocks_held(ranks) * block * plan.cargo_bytes_per_tile +
         block * grid.side() * plan.row_sums *
             (row_copies * ExactSums::bytes_per_sum + Index{sizeof(double)}) +
         (threads + 2) * totals * ExactSums::bytes_per_sum +
         2 * threads * grid.tile_bytes(Precision::float64);
}

}  // namespace mmdkit
