// A call through the C API, beside calling the kernel directly.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <random>
#include <vector>

#include "../examples/scale_add/scale_add.cpp"  // NOLINT(bugprone-suspicious-include)
#include "oploader/oploader.hpp"

namespace {

constexpr int64_t kColumns = 8;

struct Data {
  std::vector<float> values = std::vector<float>(kColumns * 2048);
  int64_t shape[2] = {1, kColumns};
  int64_t strides[2] = {kColumns, 1};
  OplTensor tensor{values.data(), {OPL_DEVICE_CPU, 0}, 2, {OPL_FLOAT, 32, 1}, shape, strides, 0};
};

void direct(benchmark::State& state) {
  Data x, y, out;
  auto* kernel = scale_add<float>;
  benchmark::DoNotOptimize(kernel);
  for ([[maybe_unused]] auto _ : state)
    kernel(out.values.data(), x.values.data(), kColumns, y.values.data(), 2.0, kColumns, 0, 1);
}

// With one row, x's stride does not change the work. So `geometries` values of it show the cost of planning alone.
void through_api(benchmark::State& state) {
  const oploader::OpSet ops(SCALE_ADD_FOLDER);
  const oploader::Op op = ops["scale_add"];
  Data x, y, out;
  op(x.tensor, y.tensor, 2.0, out.tensor);
  const int64_t mask = state.range(0) - 1;
  const bool shuffled = state.range(1) != 0;
  std::vector<uint8_t> steps(1 << 16, 1);
  if (shuffled) std::generate(steps.begin(), steps.end(), std::mt19937(1));
  uint16_t turn = 0;
  for ([[maybe_unused]] auto _ : state) {
    x.strides[0] = (x.strides[0] + steps[turn++]) & mask;
    op(x.tensor, y.tensor, 2.0, out.tensor);
  }
}

BENCHMARK(direct);
BENCHMARK(through_api)
    ->ArgNames({"geometries", "shuffled"})
    ->Args({1, 0})
    ->Args({8, 0})
    ->Args({8, 1})
    ->Args({1 << 20, 0});

}  // namespace

BENCHMARK_MAIN();
