// All of a call that its plan depends on, as a row of words.
#pragma once

#include <bit>
#include <cstring>

#include "call/plan.h"

namespace opl {

// Gives `visit` each word until it returns false. The words so far always determine how many follow. False too for a
// malformed tensor.
template <class Visit>
[[gnu::always_inline]] inline bool visit_geometry(const Call& call, Visit&& visit) {
  const Op& model = call.op.model();
  const char* const backend = call.caller.backend;
  const auto count = static_cast<int64_t>(call.arguments.count);
  if (!visit(call.op.serial() << 8 | count << 1 | int64_t{backend != nullptr})) return false;
  if (!visit(epoch.load(std::memory_order_relaxed))) return false;
  for (size_t i = 0, end = backend ? std::strlen(backend) + 1 : 0; i < end; ++i) {
    if (!visit(backend[i])) return false;
  }
  for (int64_t i = 0; i < count; ++i) {
    const OplValue& value = call.arguments.values[i];
    if (value.kind != OPL_VALUE_TENSOR) {
      const Argument& argument = model.arguments[i];
      const bool is_patched = argument.form == Argument::Form::Real || argument.only_in_params;
      if (!visit(value.kind)) return false;
      if (value.kind == OPL_VALUE_INT && !is_patched && !visit(value.as.integer)) return false;
      if (value.kind == OPL_VALUE_TEXT && !visit(word_value(argument, value.as.text))) return false;
      continue;
    }
    const OplTensor* tensor = value.as.tensor;
    if (!is_well_formed(tensor)) return false;
    const int64_t alignment =
        tensor->data ? alignment_of(reinterpret_cast<uintptr_t>(address_of(*tensor)), model.alignment) : 0;
    // The kind has the low half to itself, so that no other kind of value starts with the same word.
    const int64_t traits =
        alignment << 17 | int64_t{tensor->strides != nullptr} << 16 | (value.flags & (OPL_READ_ONLY | kNewOutput));
    if (!visit(traits << 32 | OPL_VALUE_TENSOR)) return false;
    if (!visit(int64_t{tensor->ndim} << 32 | std::bit_cast<uint32_t>(tensor->dtype))) return false;
    if (!visit(std::bit_cast<int64_t>(tensor->device))) return false;
    for (int k = 0; k < tensor->ndim; ++k) {
      if (!visit(tensor->shape[k]) || (tensor->strides && !visit(tensor->strides[k]))) return false;
    }
  }
  return true;
}

class Geometry {
 public:
  static uint64_t hash(const Call& call) {
    uint64_t hash = 0;
    visit_geometry(call, [&](int64_t word) {
      hash += std::rotl(hash, 7) + word;
      return true;
    });
    return hash * 0x9E3779B97F4A7C15;
  }

  [[gnu::always_inline]] bool is_of(const Call& call) const {
    const int64_t* next = words_.data();
    return visit_geometry(call, [&](int64_t word) { return *next++ == word; });
  }

  void set(const Call& call) {
    words_.clear();
    visit_geometry(call, [&](int64_t word) {
      words_.push_back(word);
      return true;
    });
  }
  void clear() { words_.assign(1, kOfNoCall); }

 private:
  static constexpr int64_t kOfNoCall = 0;  // Ops' serial numbers start at 1.

  std::vector<int64_t> words_{kOfNoCall};
};

}  // namespace opl
