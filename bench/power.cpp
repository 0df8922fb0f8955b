// Power against time, through the library, for the exact test and the faster ones: 4,096 normal rows of 16
// features a side, shifted by 0.025 in each, with 199 permutations. All see the same 100 pairs of samples.
#include <benchmark/benchmark.h>

#include <thread>

#include "analyses/twosample/test.hpp"
#include "base/random.hpp"

namespace mmdkit {
namespace {

constexpr Index rows = 4096;
constexpr Index features = 16;
constexpr double shift = 0.025;
/// The median distance between such rows.
constexpr double bandwidth = 5.54;

TwoSamples draw_samples(std::uint64_t seed) {
  Stream random(seed, "power");
  Matrix values(2 * rows, features);
  for (Index i = 0; i < values.rows(); ++i) {
    for (double& value : values.row(i)) value = random.normal() + (i < rows ? 0.0 : shift);
  }
  return {matrix_source(std::move(values)), rows};
}

void power(benchmark::State& state, TestOptions options) {
  const Context context{.threads = static_cast<int>(std::thread::hardware_concurrency())};
  options.permutations = 199;
  options.kernel.bandwidth = bandwidth;
  double rejected = 0.0;
  while (state.KeepRunning()) {
    const TwoSamples samples = draw_samples(++options.seed);
    const Stopwatch clock;
    rejected += twosample::two_sample_test(context, samples, options).reject.value_or(false) ? 1.0 : 0.0;
    state.SetIterationTime(clock.seconds());
  }
  state.counters["power"] = {rejected, benchmark::Counter::kAvgIterations};
}

void repeat(benchmark::internal::Benchmark* test) {
  test->Iterations(100)->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(power, exact, TestOptions{{.bins = 0}})->Apply(repeat);
BENCHMARK_CAPTURE(power, bins_32, TestOptions{{.bins = 32}})->Apply(repeat);
BENCHMARK_CAPTURE(power, bins_128, TestOptions{{.bins = 128}})->Apply(repeat);
BENCHMARK_CAPTURE(power, landmarks_16, TestOptions{{.landmarks = 16}})->Apply(repeat);
BENCHMARK_CAPTURE(power, landmarks_48, TestOptions{{.landmarks = 48}})->Apply(repeat);
BENCHMARK_CAPTURE(power, landmarks_256, TestOptions{{.landmarks = 256}})->Apply(repeat);
BENCHMARK_CAPTURE(power, linear, TestOptions{.estimator = Estimator::linear})->Apply(repeat);

}  // namespace
}  // namespace mmdkit
