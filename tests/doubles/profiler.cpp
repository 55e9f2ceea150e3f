// Stands in for a profiler that attaches through NVTX_INJECTION64_PATH, and notes the ranges.
#include "double.h"

namespace {

enum { kCallbacksTable = 1, kCoreModule = 1, kRangePush = 9, kRangePop = 11 };

struct Callbacks {
  size_t size;
  int (*get_functions)(int module, void**** table, unsigned* size);
};

int push(const char* name) { return stand_in::note("push", name), 0; }
int pop() { return stand_in::note("pop"), 0; }

}  // namespace

extern "C" int InitializeInjectionNvtx2(const void* (*get_table)(uint32_t)) {
  void*** table = nullptr;
  unsigned size = 0;
  static_cast<const Callbacks*>(get_table(kCallbacksTable))->get_functions(kCoreModule, &table, &size);
  *table[kRangePush] = reinterpret_cast<void*>(push);
  *table[kRangePop] = reinterpret_cast<void*>(pop);
  return 1;
}
