// An engine's life: build what it needs, forbid further compiles, then call with its own allocator.
#include <cstdio>
#include <list>
#include <oploader/oploader.hpp>
#include <vector>

namespace {

using Arena = std::list<std::vector<float>>;

int allocate(void* arena, int32_t /*argument*/, OplTensor* tensor) {
  size_t bytes = tensor->dtype.bits / 8;
  for (int k = 0; k < tensor->ndim; ++k) bytes *= tensor->shape[k];
  tensor->data = static_cast<Arena*>(arena)->emplace_back(bytes / sizeof(float) + 1).data();
  return 0;
}

}  // namespace

int main() try {
  float values[] = {3, 4};
  float weights[] = {1, 2};
  int64_t shape[] = {2};
  const OplTensor x{values, {OPL_DEVICE_CPU, 0}, 1, opl_dtype_named("f32"), shape, nullptr, 0};
  const OplTensor weight{weights, x.device, 1, x.dtype, shape, nullptr, 0};

  const oploader::OpSet ops("llm");
  ops["rms_norm"].prepare(x, weight);
  oploader::freeze();

  Arena arena;
  OplCaller caller{};
  caller.size = sizeof caller;
  caller.user = &arena;
  caller.allocate = allocate;
  ops["rms_norm"].with(caller)(x, weight, 1e-6);
  std::printf("%.3f %.3f\n", arena.front()[0], arena.front()[1]);
} catch (const oploader::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
