#include "inference/dealing.hpp"

#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

/// A rank draws about this much at a time, and at least one labelling for each thread.
constexpr Index words_per_deal = Index{1} << 15;

/// Calls work(part) for a few parts of the range on each thread.
void for_each_part_of(int threads, Range range, const std::function<void(Range)>& work) {
  const Index parts = std::min<Index>(range.size(), 4 * threads);
  parallel_for(threads, parts, [&](Index part, int /*thread*/) {
    const Range run = even_part(range.size(), parts, part);
    work({range.begin + run.begin, range.begin + run.end});
  });
}

}  // namespace

LabelWords::LabelWords(const Context& context, Range numbers,
                       const std::function<LabelBits(Index number)>& draw, Range rows, Index room,
                       Index stride)
    : first_row_(rows.begin), stride_(stride) {
  if (numbers.empty()) return;
  const Communicator& comm = context.comm;
  // Labelings travel in words of 64 rows.
  const Range own = rows.empty() ? Range() : Range{rows.begin / 64, divide_up(rows.end, 64)};
  const std::vector<Range> words = comm.all_gather(own);
  const Index threads = comm.max(context.threads);
  const Index widest = std::max<Index>(1, comm.max(own.size()) * comm.size());
  const Index each = std::min(threads * std::max<Index>(1, words_per_deal / widest / threads),
                              divide_up(numbers.size(), comm.size()));
  // For each other rank, its words of what this one draws. This rank's own go straight among those that
  // arrive.
  std::vector<std::vector<std::uint64_t>> hands(comm.size());
  std::vector<std::uint64_t> arrived;
  comm.all_or_none([&] {
    words_ = Buffer<std::uint16_t>(divide_up(room, rows_per_word) * stride);
    std::ranges::fill(words_.span(), 0);
    arrived.resize(each * comm.size() * own.size());
    for (int rank = 0; rank < comm.size(); ++rank)
      hands[rank].resize(rank == comm.rank() ? 0 : each * words[rank].size());
  });

  Stopwatch round;
  for (Index first = numbers.begin; first < numbers.end; first += each * comm.size()) {
    const Range batch = intersect({first, first + each * comm.size()}, numbers);
    const auto drawn_by = [&](int rank) { return even_part(batch.size(), comm.size(), rank); };
    const auto from = [&](int rank) {
      return std::span(arrived).subspan(drawn_by(rank).begin * own.size(),
                                        drawn_by(rank).size() * own.size());
    };
    const Range drawn = drawn_by(comm.rank());
    const auto draw_part = [&](Range part) {
      for (Index i = part.begin; i < part.end; ++i) {
        LabelBits labels = draw(first + drawn.begin + i);
        for (int rank = 0; rank < comm.size(); ++rank) {
          std::uint64_t* const hand = rank == comm.rank() ? from(rank).data() : hands[rank].data();
          std::copy_n(labels.words().data() + words[rank].begin, words[rank].size(),
                      hand + i * words[rank].size());
        }
      }
    };
    comm.all_or_none([&] { for_each_part_of(context.threads, {0, drawn.size()}, draw_part); });

    Transfer transfer;
    for (int step = 1; step < comm.size(); ++step) {
      const int peer = (comm.rank() + step) % comm.size();
      comm.receive(transfer, std::as_writable_bytes(from(peer)), peer);
      comm.send(transfer, std::as_bytes(std::span(hands[peer]).first(drawn.size() * words[peer].size())),
                peer);
    }
    transfer.wait();

    const auto keep_part = [&](Range part) {
      const Range kept = intersect({64 * part.begin, 64 * part.end}, rows);
      for (Index row = kept.begin; row < kept.end; row += rows_per_word) {
        std::uint16_t* const out =
            &words_[(row - first_row_) / rows_per_word * stride + batch.begin - numbers.begin];
        for (Index i = 0; i < batch.size(); ++i)
          out[i] = static_cast<std::uint16_t>(arrived[i * own.size() + row / 64 - own.begin] >> (row % 64));
      }
    };
    comm.all_or_none([&] { for_each_part_of(context.threads, own, keep_part); });
    if (batch.end < numbers.end && comm.any(round.seconds() >= context.round_seconds)) {
      end_round(context);
      round = {};
    }
  }
}

Index LabelWords::dealing_bytes(const Context& context, Index labelings, Index all_rows) {
  const Index words = divide_up(all_rows, 64);
  const Index drawn = std::min(labelings, context.comm.max(context.threads)) * words;
  return 2 * (std::clamp(words_per_deal, drawn, labelings * words) + drawn) * Index{sizeof(std::uint64_t)};
}

}  // namespace mmdkit
