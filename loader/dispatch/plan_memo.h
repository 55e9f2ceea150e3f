#pragma once

#include <array>
#include <cstring>
#include <memory>

#include "dispatch/arguments.h"
#include "dispatch/plan.h"

namespace opl {

// Gives `visit` every word that a plan depends on, until it returns false. The words so far always determine how
// many follow. False too for a malformed tensor.
template <class Visit>
[[gnu::always_inline]] inline bool visit_geometry(const LiveOp& op, Arguments arguments, const char* backend,
                                                  Visit&& visit) {
  const Op& model = op.model();
  if (!visit(op.serial() << 8 | static_cast<int64_t>(arguments.count << 1) | (backend ? 1 : 0))) return false;
  if (!visit(epoch.load(std::memory_order_relaxed))) return false;
  for (const char* letter = backend; letter; letter = *letter != 0 ? letter + 1 : nullptr) {
    if (!visit(*letter)) return false;
  }
  for (size_t i = 0; i < arguments.count; ++i) {
    const OplValue& value = arguments.values[i];
    if (value.kind != OPL_VALUE_TENSOR) {
      const Argument& argument = model.arguments[i];
      if (!visit(value.kind)) return false;
      if (value.kind == OPL_VALUE_INT && argument.form != Argument::Form::Real && !visit(value.as.integer))
        return false;
      if (value.kind == OPL_VALUE_TEXT && !visit(word_value(argument, value.as.text))) return false;
      continue;
    }
    const OplTensor* tensor = value.as.tensor;
    if (!tensor || static_cast<uint32_t>(tensor->ndim) > OPL_MAX_RANK || (!tensor->shape && tensor->ndim != 0))
      return false;
    int64_t device = 0;
    int64_t rank_and_dtype = 0;
    std::memcpy(&device, &tensor->device, sizeof device);
    std::memcpy(&rank_and_dtype, reinterpret_cast<const char*>(tensor) + offsetof(OplTensor, ndim),
                sizeof rank_and_dtype);
    const int64_t alignment =
        tensor->data ? alignment_of(reinterpret_cast<uintptr_t>(address_of(*tensor)), model.alignment) : 0;
    const int64_t traits = -1 - (alignment << 2 | (tensor->strides ? 2 : 0) | (value.flags & OPL_READ_ONLY));
    if (!visit(traits) || !visit(rank_and_dtype) || !visit(device)) return false;
    for (int k = 0; k < tensor->ndim; ++k) {
      if (!visit(tensor->shape[k]) || (tensor->strides && !visit(tensor->strides[k]))) return false;
    }
  }
  return true;
}

// One thread's recent plans. A model's layers repeat a few geometries, so nearly every call finds its own.
class PlanMemo {
 public:
  struct Entry {
    std::vector<int64_t> geometry{0};  // 0 starts no geometry
    bool in_use = false;               // by a call further up this thread's stack
    uint64_t hash = 0;
    Entry* next = nullptr;  // what followed it last time, as each layer repeats the one before
    Plan plan;
    Entry* with_outputs = nullptr;  // where the plan for the same call with its new outputs last was

    bool matches(const LiveOp& op, Arguments arguments, const char* backend) const {
      const int64_t* word = geometry.data();
      return !in_use && visit_geometry(op, arguments, backend, [&](int64_t value) { return *word++ == value; });
    }
    void label(const LiveOp& op, Arguments arguments, const char* backend) {
      geometry.clear();
      visit_geometry(op, arguments, backend, [&](int64_t value) { return geometry.push_back(value), true; });
    }
  };

  // The entry that the op used last, or null.
  Entry*& latest(const LiveOp& op) { return latest_[op.serial() % latest_.size()]; }

  // Where the call's plan belongs, whether or not it is there.
  Entry& home(const LiveOp& op, Arguments arguments, const char* backend) {
    uint64_t hash = 0;
    visit_geometry(op, arguments, backend,
                   [&](int64_t value) { return hash = (hash << 5) + (hash >> 57) + hash + value, true; });
    // Either of two places will do, or a few of a model's geometries would always drive each other out.
    hash *= 0x9E3779B97F4A7C15;
    std::unique_ptr<Entry>* pair = &entries_[(hash >> 40) % (entries_.size() / 2) * 2];
    if (pair[0] && pair[0]->hash == hash) return *pair[0];
    if (pair[1] && pair[1]->hash == hash) return *pair[1];
    std::swap(pair[0], pair[1]);
    if (!pair[0]) pair[0] = std::make_unique<Entry>();
    pair[0]->hash = hash;
    return *pair[0];
  }

 private:
  std::array<Entry*, 128> latest_{};
  std::array<std::unique_ptr<Entry>, 1024> entries_;
};

}  // namespace opl
