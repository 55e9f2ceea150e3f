// How the stand-in compilers describe a kernel to the stand-in runtimes. Its parameters lie in one buffer, each in at
// least 4 bytes and aligned to its size, up to STAND_IN_ALIGNMENT.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

namespace stand_in {

struct KernelRecord {
  const char* architecture;
  size_t count;
  const size_t* sizes;
  size_t (*offset)(size_t position);  // that of `count` is the buffer's size
  void (*run)(const char* buffer);
};

#ifdef STAND_IN_ARCHITECTURE
template <auto Entry, class = decltype(Entry)>
struct Described;

template <auto Entry, class... Params>
struct Described<Entry, void (*)(Params...)> {
  static constexpr size_t kSizes[] = {sizeof(Params)..., 4};

  static size_t offset(size_t position) {
    const size_t end = position == 0 ? 0 : offset(position - 1) + (kSizes[position - 1] < 4 ? 4 : kSizes[position - 1]);
    return kSizes[position] == 8 ? (end + STAND_IN_ALIGNMENT - 1) / STAND_IN_ALIGNMENT * STAND_IN_ALIGNMENT : end;
  }

  template <class Param>
  static Param read(const char* at) {
    Param value;
    return std::memcpy(&value, at, sizeof value), value;
  }

  template <size_t... Positions>
  static void run(const char* buffer, std::index_sequence<Positions...>) {
    Entry(read<Params>(buffer + offset(Positions))...);
  }

  static void run_all(const char* buffer) { run(buffer, std::index_sequence_for<Params...>()); }
  static constexpr KernelRecord kRecord{STAND_IN_ARCHITECTURE, sizeof...(Params), kSizes, offset, run_all};

  // What `entry<<<a, b, stream>>>` becomes.
  struct Launch {
    int first;
    int second;
    void* stream;
    void operator()(Params... values) const {
      [[maybe_unused]] const void* addresses[] = {&values..., nullptr};
      STAND_IN_LAUNCH(kRecord, first, second, stream, addresses);
    }
  };
  template <class Second>
  static Launch launch(int first, Second second, void* stream) {
    return {first, static_cast<int>((intptr_t)second), stream};
  }
};
#endif

}  // namespace stand_in
