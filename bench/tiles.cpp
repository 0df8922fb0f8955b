// The hot loops on one tile, on one core, for each instruction set. `peak` measures the core's multiply-add
// rate, against which the others' `flops` can be read.
#include <benchmark/benchmark.h>

#include "base/random.hpp"
#include "kernel/algebra/dense.hpp"
#include "kernel/pairs/products.hpp"
#include "kernel/simd.hpp"
#include "kernel/sums/evaluate.hpp"
#include "kernel/sums/forms.hpp"
#include "kernel/sums/narrow_sums.hpp"

namespace mmdkit {
namespace {

struct Problem {
  Problem(Index side, Index depth, Precision precision)
      : a{nullptr, precision, side,
          depth,   false,     may_pair_features(Geometry::squared_distance, precision, depth)},
        b(a),
        rows(2 * a.bytes()),
        memory(2 * side * side * 8) {
    a.memory = rows.data();
    b.memory = rows.data() + a.bytes();
    Stream random(0, "bench");
    Matrix values(side, depth);
    for (const PackedRows& packed : {a, b}) {
      for (double& value : values.values()) value = random.normal();
      pack_rows(values.view(), std::vector<double>(depth), {0, side}, true, packed);
    }
    pairs = {memory.data(), precision, side, side, side, false};
    scratch = memory.data() + memory.size() / 2;
    compute_pairs(Geometry::squared_distance, a, b, pairs);
  }

  PackedRows a;
  PackedRows b;
  Buffer<std::byte> rows;
  Buffer<std::byte> memory;
  Tile pairs;
  std::byte* scratch = nullptr;
};

void count(benchmark::State& state, const char* what, Index per_iteration) {
  state.counters[what] =
      benchmark::Counter(static_cast<double>(per_iteration), benchmark::Counter::kIsIterationInvariantRate);
}

/// A benchmark's first argument is its instruction set.
void choose_simd(benchmark::State& state) {
  use_simd({}, simd_choices()[state.range(0)]);
  state.SetLabel(simd_in_use());
}

void peak(benchmark::State& state) {
  choose_simd(state);
  Index flops = 0;
  while (state.KeepRunning()) flops = run_multiply_adds(100'000);
  count(state, "flops", flops);
}

void distances(benchmark::State& state, Precision precision) {
  choose_simd(state);
  const Problem problem(state.range(1), state.range(2), precision);
  while (state.KeepRunning()) compute_pairs(Geometry::squared_distance, problem.a, problem.b, problem.pairs);
  count(state, "flops", 2 * state.range(1) * state.range(1) * state.range(2));
}

void gaussian_sums(benchmark::State& state, Precision precision) {
  choose_simd(state);
  const Problem problem(144, 16, precision);
  TileSums sums;
  while (state.KeepRunning())
    sum_values(kernel_values({KernelKind::gaussian, 4.0}, problem.pairs, problem.scratch), {}, sums);
  count(state, "pairs", Index{144} * 144);
}

/// This loop includes the distances, which gaussian_sums leaves out.
void narrow_sums(benchmark::State& state) {
  choose_simd(state);
  const Problem problem(144, state.range(1), Precision::float64);
  TileSums sums;
  while (state.KeepRunning())
    benchmark::DoNotOptimize(sum_narrow_gaussian(4.0, problem.a, problem.b, {}, sums));
  count(state, "pairs", Index{144} * 144);
}

void forms(benchmark::State& state) {
  choose_simd(state);
  constexpr Index labelings = 1000;
  const Problem problem(144, 16, Precision::float64);
  const Tile values = kernel_values({KernelKind::gaussian, 4.0}, problem.pairs, problem.scratch);
  std::vector<std::uint16_t> words(TileLabels::size(144, labelings));
  Stream random(0, "labels");
  for (std::uint16_t& word : words) word = random.bits();
  const TileLabels labels{words.data(), labelings};
  Buffer<std::byte> scratch(form_scratch_bytes);
  std::vector<double> sums(labelings);
  while (state.KeepRunning()) label_forms(values, labels, labels, scratch.data(), sums);
  // The operations counted are those of the matrix product that the tables replace.
  count(state, "flops", Index{2} * 144 * 144 * labelings);
}

void on_each_target(benchmark::internal::Benchmark* loop) {
  loop->DenseRange(0, std::ssize(simd_choices()) - 1);
}

void on_each_shape(benchmark::internal::Benchmark* loop) {
  for (Index target = 0; target < std::ssize(simd_choices()); ++target) {
    loop->Args({target, 144, 16})->Args({target, 144, 64})->Args({target, 288, 12600});
  }
}

BENCHMARK(peak)->Apply(on_each_target);
BENCHMARK_CAPTURE(distances, double, Precision::float64)->Apply(on_each_shape);
BENCHMARK_CAPTURE(distances, single, Precision::float32)->Apply(on_each_shape);
BENCHMARK_CAPTURE(gaussian_sums, double, Precision::float64)->Apply(on_each_target);
BENCHMARK_CAPTURE(gaussian_sums, single, Precision::float32)->Apply(on_each_target);
BENCHMARK(narrow_sums)
    ->ArgsProduct({benchmark::CreateDenseRange(0, static_cast<int>(simd_choices().size()) - 1, 1), {8, 16}});
BENCHMARK(forms)->Apply(on_each_target);

}  // namespace
}  // namespace mmdkit
