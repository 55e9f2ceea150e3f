#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#include "oploader/plugin.h"

namespace opl::plugin {

// Calls a function that returns an int, with pointers and numbers that are known only at run time.
//
// On Linux, x86-64 and aarch64 both give integers and floats a set of registers each, and put what does not fit on the
// stack in order, eight bytes apiece. A function ignores whatever follows its own parameters. So one prototype serves
// for all.
class NativeCall {
 public:
  void add_word(uint64_t word) {
    (integer_count_ < integers_.size() ? integers_[integer_count_++] : stack_.at(stack_count_++)) = word;
  }
  void add_pointer(const void* pointer) { add_word(reinterpret_cast<uintptr_t>(pointer)); }

  void add(OplParamType type, const void* value) {
    const bool pointer = (type.flags & OPL_TYPE_POINTER) != 0;
    const size_t bytes = pointer ? sizeof(void*) : type.bytes;
    uint64_t word = 0;
    std::memcpy(&word, value, bytes);
    if (!pointer && type.code == OPL_FLOAT) {
      std::memcpy(real_count_ < reals_.size() ? static_cast<void*>(&reals_[real_count_++]) : &stack_.at(stack_count_++),
                  &word, sizeof word);
      return;
    }
    const size_t unused_bits = 64 - 8 * bytes;
    add_word(!pointer && type.code == OPL_INT ? static_cast<int64_t>(word << unused_bits) >> unused_bits : word);
  }

  int call(void* function) const {
    return call(function, std::make_index_sequence<kIntegerRegisters>(), std::make_index_sequence<kRealRegisters>(),
                std::make_index_sequence<kStackWords>());
  }

 private:
#if defined(__x86_64__)
  static constexpr size_t kIntegerRegisters = 6;
#elif defined(__aarch64__)
  static constexpr size_t kIntegerRegisters = 8;
#endif
  static constexpr size_t kRealRegisters = 8;
  static constexpr size_t kStackWords = 128;

  template <class Type, size_t>
  using Repeat = Type;

  template <size_t... I, size_t... R, size_t... S>
  int call(void* function, std::index_sequence<I...>, std::index_sequence<R...>, std::index_sequence<S...>) const {
    using Prototype = int (*)(Repeat<uint64_t, I>..., Repeat<double, R>..., Repeat<uint64_t, S>...);
    return reinterpret_cast<Prototype>(function)(integers_[I]..., reals_[R]..., stack_[S]...);
  }

  std::array<uint64_t, kIntegerRegisters> integers_{};
  std::array<double, kRealRegisters> reals_{};
  std::array<uint64_t, kStackWords> stack_{};
  size_t integer_count_ = 0;
  size_t real_count_ = 0;
  size_t stack_count_ = 0;
};

}  // namespace opl::plugin
