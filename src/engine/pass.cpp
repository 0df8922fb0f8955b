#include "engine/pass.hpp"

#include <fmt/core.h>

#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/sources/row_source.hpp"
#include "engine/schedule.hpp"
#include "engine/tile_sums.hpp"
#include "parallel/rehearsal.hpp"
#include "parallel/ring.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

constexpr double long_run_seconds = 3600.0;

std::string stored_name(const NamedSum& sum, Index kernel) { return fmt::format("{} {}", sum.name, kernel); }
std::string stored_name(const SumSlot& slot) { return stored_name(*slot.sum, slot.kernel); }

void require_shape(bool fits) {
  if (!fits) throw std::length_error("a stored pass has another shape");
}

/// Takes the tiles round the ring of ranks, in rounds, and holds the sums that `work` adds them to.
class Pass {
 public:
  using Work = std::function<void(std::span<const SumSlot>, const TileJob&)>;

  Pass(const Context& context, TileSource& tiles, const PassPlan& plan, Work work)
      : context_(context),
        comm_(context.comm),
        tiles_(tiles),
        grid_(tiles.grid()),
        plan_(plan),
        work_(std::move(work)),
        slots_(slots_of(plan, grid_)),
        row_sums_(std::ranges::count_if(slots_, [](const SumSlot& slot) { return !slot.length; })),
        own_(grid_.block_of(comm_.rank(), comm_.size())),
        schedule_(grid_, comm_.rank(), comm_.size(), tiles.band(), plan.wanted),
        load_(tiles.load(comm_)),
        own_sums_(own_, row_sums_),
        total_tiles_(comm_.sum(schedule_.tiles_left())) {
    comm_.all_or_none([&] {
      row_ring_.emplace(comm_, load_.block, block_bytes(load_.tile_bytes), schedule_.last_step());
      cargo_ring_.emplace(comm_, plan.cargo, block_bytes(plan.cargo_bytes_per_tile), schedule_.last_step());
      threads_.resize(context.threads);
      for (TileWorkspace& workspace : threads_) {
        workspace.tiles = Buffer<std::byte>(2 * grid_.tile_bytes(Precision::float64));
        for (const SumSlot& slot : slots_) {
          if (!slot.length) continue;
          const bool has_own = !slot.is_shared || &workspace == threads_.data();
          while (std::ssize(workspace.totals) < slot.lists.end)
            workspace.totals.emplace_back(has_own ? *slot.length : 0);
        }
      }
    });
  }

  /// Collective. Takes up what state() wrote on any layout, which begins with `head`. Throws
  /// std::length_error if that has another shape.
  void restore(const ByteReader::Members& head) {
    std::vector<Index> next_offsets;
    head["next offsets"].read_all(next_offsets);
    require_shape(std::ssize(next_offsets) == grid_.tile_rows());
    for (Index row = 0; row < grid_.tile_rows(); ++row)
      require_shape(Range{0, grid_.reach(row) + 1}.contains(next_offsets[row]));
    std::copy_n(next_offsets.begin() + own_.begin, own_.size(), schedule_.next_offsets().begin());

    std::vector<Index> lists_read(slots_.size());
    context_.journal.replay(comm_, plan_.key, [&](ByteReader& reader) {
      const ByteReader::Members members = reader.members();
      for (std::size_t i = 0; i < slots_.size(); ++i) {
        if (!members.contains(stored_name(slots_[i]))) continue;
        for (ByteReader lists = members[stored_name(slots_[i])]; !lists.rest().empty();)
          restore_list(slots_[i], lists_read[i]++, lists);
      }
    });
    for (std::size_t i = 0; i < slots_.size(); ++i) require_shape(lists_read[i] == list_count(slots_[i]));
  }

  /// Adds the sums to the result.
  void run(PassResult& result) {
    tiles_at_start_ = comm_.sum(schedule_.tiles_left());
    if (tiles_at_start_ > 0) run_steps();
    if (!plan_.key.empty()) end_stage(context_, plan_.key, [this] { return state(); });

    result.own_rows = grid_.rows_of(own_);
    for (const SumSlot& slot : slots_) {
      std::vector<double>& values = result.sums[{slot.kernel, slot.sum->name}];
      if (!slot.length) values = own_sums_.values(grid_, slot.lists.begin);
      for (Index list = slot.lists.begin; slot.length && list < slot.lists.end; ++list)
        std::ranges::copy(summed_total(list).values(), std::back_inserter(values));
    }
  }

 private:
  [[nodiscard]] Index list_count(const SumSlot& slot) const {
    return slot.length ? slot.lists.size() : grid_.tile_rows();
  }

  /// Reads list number `i` of a total, or the sums of tile row `i`.
  void restore_list(const SumSlot& slot, Index i, ByteReader& lists) {
    ExactSums list;
    lists(list);
    require_shape(i < list_count(slot));
    require_shape(slot.length ? list.size() == *slot.length
                              : list.size() == 0 || list.size() == grid_.rows_of(i).size());
    if (slot.length && comm_.is_root()) threads_.front().totals[slot.lists.begin + i] = list;
    if (!slot.length && own_.contains(i))
      own_sums_.merge({&list, 1}, (i - own_.begin) * row_sums_ + slot.lists.begin);
  }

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
                      /*prepares=*/plan_.key.empty());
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
        if (!plan_.key.empty() && stage.skips_rest(done, tiles_at_start_)) return touch_all_sums();
        const auto whole_state = [&] {
          if (more) return_sums(step);
          return state();
        };
        plan_.key.empty() ? end_round(between_rounds) : end_round(between_rounds, plan_.key, whole_state);
      }
    }
  }

  /// For a dry run: takes the memory that the tiles left out would.
  void touch_all_sums() {
    const std::vector<double> zeros(grid_.side());
    for (Index tile_row = own_.begin; tile_row < own_.end; ++tile_row) {
      for (Index which = 0; which < row_sums_; ++which)
        own_sums_.add(tile_row, which, std::span(zeros).first(grid_.rows_of(tile_row).size()));
    }
  }

  void begin_step(Index step) {
    comm_.all_or_none([&] {
      schedule_.begin_step(step);
      visiting_ = grid_.block_of(peer(step), comm_.size());
      visiting_sums_.emplace(visiting_ == own_ ? Range() : visiting_, row_sums_);
    });
    // Straight after an agreement, so that no block is sent to a rank that has failed and will not take it.
    for (Ring* ring : {&*row_ring_, &*cargo_ring_}) step == 0 ? ring->start() : ring->advance();
  }

  /// Works for a round. Returns whether the step may have more tiles.
  bool take_tiles() {
    const double seconds = context_.round_seconds;
    const Stopwatch clock;
    do {
      if (batch_.empty()) {
        batch_ = schedule_.next_batch();
        if (batch_.empty()) return false;
        prepare_batch();
        if (was_cancelled_) break;
      }
      const std::vector<Range> runs = runs_of({0, std::ssize(batch_)}, tiles_at_once());
      const auto take_run = [&](Index run, int thread) {
        for (Index i = runs[run].begin; i < runs[run].end; ++i) take_tile(batch_[i], thread);
      };
      const Index taken =
          parallel_for_a_while(context_.threads, std::ssize(runs), seconds - clock.seconds(), take_run);
      const Index done = runs[taken - 1].end;
      schedule_.mark_done(std::span(batch_).first(done));
      batch_.erase(batch_.begin(), batch_.begin() + done);
      tiles_done_ += done;
      context_.log->count_tiles(done);
    } while (clock.seconds() < seconds);
    return true;
  }

  /// How many tiles a thread takes at once. Those of narrow rows are so quick that it would otherwise wait
  /// for their sums to come from another core's cache.
  [[nodiscard]] Index tiles_at_once() const {
    if (load_.tile_bytes == 0 || context_.round_seconds == 0.0) return 1;
    const Index quick = (Index{4} << 20) / (load_.tile_bytes + plan_.cargo_bytes_per_tile);
    return std::clamp<Index>(std::min(quick, std::ssize(batch_) / (32 * context_.threads)), 1,
                             Schedule::patch_side * Schedule::patch_side);
  }

  void take_tile(TilePosition at, int thread) {
    const Index visitor = at.column - visiting_.begin;
    work_(slots_, {at, thread, plan_.cargo.data() + (at.row - own_.begin) * plan_.cargo_bytes_per_tile,
                   cargo_ring_->current().data() + visitor * plan_.cargo_bytes_per_tile,
                   row_ring_->current().data() + visitor * load_.tile_bytes, threads_[thread], own_sums_,
                   visiting_ == own_ ? own_sums_ : *visiting_sums_, threads_.front().totals, totals_lock_});
    if (thread != 0) return;
    row_ring_->poll();
    cargo_ring_->poll();
  }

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
    if (row_sums_ == 0) return;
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

  [[nodiscard]] ExactSums summed_total(Index list) const {
    ExactSums total = threads_.front().totals[list];
    for (const TileWorkspace& other : std::span(threads_).subspan(1)) {
      if (other.totals[list].size() > 0) total.merge(other.totals[list]);
    }
    comm_.sum(total);
    return total;
  }

  /// Appends the state to the journal. Its head has the offset of each tile row's next tile, and names every
  /// sum. The totals follow one by one, and the rows' sums in short runs, so that the root holds little.
  Bytes state() {
    const auto append = [&](const Journal::State& piece) {
      context_.journal.append(comm_, plan_.key, piece);
    };
    append([&] {
      ByteWriter head;
      head(1 + std::ssize(slots_));
      head.member("next offsets", comm_.concatenate(schedule_.next_offsets()));
      for (const SumSlot& slot : slots_) head.end_member(head.begin_member(stored_name(slot)));
      return head.take();
    });
    constexpr Index sums_in_run = Index{1} << 16;
    for (const SumSlot& slot : slots_) {
      if (slot.length) append([&] { return stored_lists(slot); });
      for (int owner = 0; !slot.length && owner < grid_.owners(comm_.size()); ++owner) {
        const bool is_own = owner == comm_.rank();
        for (const Range run : runs_of(grid_.block_of(owner, comm_.size()), sums_in_run / grid_.side())) {
          append([&] {
            return comm_.exchange(is_own ? stored_lists(slot, run) : Bytes(),
                                  is_own ? 0 : Communicator::no_peer,
                                  comm_.is_root() ? owner : Communicator::no_peer);
          });
        }
      }
    }
    return {};
  }

  /// The totals, or else the row sums of some of this rank's tile rows.
  [[nodiscard]] Bytes stored_lists(const SumSlot& slot, Range tile_rows = {}) const {
    ByteWriter writer;
    writer(Index{1});
    const Index start = writer.begin_member(stored_name(slot));
    for (Index list = slot.lists.begin; slot.length && list < slot.lists.end; ++list)
      writer(summed_total(list));
    for (Index row = tile_rows.begin; row < tile_rows.end; ++row)
      writer(own_sums_.lists()[(row - own_.begin) * row_sums_ + slot.lists.begin]);
    writer.end_member(start);
    return writer.take();
  }

  const Context& context_;
  const Communicator& comm_;
  TileSource& tiles_;
  const Grid& grid_;
  const PassPlan& plan_;
  Work work_;
  std::vector<SumSlot> slots_;
  Index row_sums_;
  Range own_;
  Schedule schedule_;
  TileSource::Load load_;
  std::optional<Ring> row_ring_;
  std::optional<Ring> cargo_ring_;
  std::vector<TileWorkspace> threads_;
  std::mutex totals_lock_;
  BlockSums own_sums_;

  Range visiting_;
  std::optional<BlockSums> visiting_sums_;
  /// What remains of the batch that the source has prepared.
  std::vector<TilePosition> batch_;

  Stopwatch clock_;
  Index total_tiles_;
  Index tiles_at_start_ = 0;
  Index tiles_done_ = 0;
  bool advised_ = false;
  bool was_cancelled_ = false;
};

/// The plan with only those of its sums that a stored state has, or only the others.
PassPlan part_of_plan(PassPlan plan, const ByteReader::Members& state, bool stored) {
  for (Index kernel = 0; kernel < std::ssize(plan.kernels); ++kernel) {
    std::erase_if(plan.kernels[kernel].sums,
                  [&](const NamedSum& sum) { return state.contains(stored_name(sum, kernel)) != stored; });
  }
  return plan;
}

void add_sums(const Context& context, TileSource& tiles, const PassPlan& plan, PassResult& result) {
  std::optional<Bytes> stored = context.journal.recall(context.comm, plan.key);
  ByteReader::Members state;
  if (stored) context.decode(plan.key, [&] { state = ByteReader(*stored).members(); });
  const auto run = [&](const PassPlan& part) {
    Pass pass(context, tiles, part,
              [&](std::span<const SumSlot> slots, const TileJob& job) { add_tile(part, slots, tiles, job); });
    if (stored) context.decode(plan.key, [&] { pass.restore(state); });
    stored.reset();
    pass.run(result);
  };
  if (!stored) return run(plan);

  PassPlan lacking = part_of_plan(plan, state, /*stored=*/false);
  lacking.key += "/lacking";
  run(part_of_plan(plan, state, /*stored=*/true));
  if (std::ranges::all_of(lacking.kernels, [](const SumsOfKernel& kernel) { return kernel.sums.empty(); }))
    return;
  context.log->note(
      fmt::format("the checkpoint's stage \"{}\" lacks some sums, so those are computed again", plan.key));
  add_sums(context, tiles, lacking, result);
}

}  // namespace

PassResult run_pass(const Context& context, TileSource& tiles, const PassPlan& plan) {
  PassResult result;
  add_sums(context, tiles, plan, result);
  return result;
}

void visit_tiles(const Context& context, TileSource& tiles,
                 const std::function<void(const VisitedTile&)>& visit) {
  const Grid& grid = tiles.grid();
  const auto work = [&](std::span<const SumSlot> /*slots*/, const TileJob& job) {
    std::byte* const memory = job.workspace.tiles.data();
    visit({grid.rows_of(job.at.row), grid.rows_of(job.at.column), tiles.tile(job.at, job.column_load, memory),
           job.thread, memory + grid.tile_bytes(Precision::float64)});
  };
  PassResult nothing;
  Pass(context, tiles, PassPlan(), work).run(nothing);
}

Index pass_bytes(const Context& context, const Grid& grid, const PassSize& size) {
  const int ranks = context.comm.size();
  const Index threads = context.comm.max(context.threads);
  const Index block = grid.largest_block(ranks).size();
  // On several ranks, the visiting block's sums and the messages that carry them stand beside a rank's own.
  const Index row_copies = ranks == 1 ? 1 : 4;
  return grid.blocks_held(ranks) * block * size.cargo_bytes_per_tile +
         block * grid.side() * size.row_sums *
             (row_copies * ExactSums::bytes_per_sum + Index{sizeof(double)}) +
         (threads + 2) * size.totals * ExactSums::bytes_per_sum +
         2 * threads * grid.tile_bytes(Precision::float64);
}

}  // namespace mmdkit
