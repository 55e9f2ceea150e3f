#pragma once

#include <array>
#include <memory>

#include "call/geometry.h"

namespace opl {

// One thread's recent plans. A model's layers repeat a few geometries, so nearly every call finds its own.
class PlanMemo {
 public:
  // It lives as long as the memo, though it may come to hold another call's plan.
  struct Entry {
    Geometry geometry;
    bool in_use = false;  // by a call further up this thread's stack
    // Guesses, each of which saves a search if it is right.
    Entry* successor = this;     // for the op's call that came after this one last time
    Entry* with_outputs = this;  // for this call once it has its new outputs
    Plan plan;
    // The arguments of that second call.
    std::vector<OplValue> values;
    std::vector<OplTensor> outputs;

    [[gnu::always_inline]] bool serves(const Call& call) const { return !in_use && geometry.is_of(call); }
  };

  PlanMemo() { latest_.fill(&none_); }
  PlanMemo(const PlanMemo&) = delete;

  // The entry that the op used last.
  Entry*& latest(const LiveOp& op) { return latest_[op.serial() % latest_.size()]; }

  // Where the call's plan is or belongs. Null if its geometry is new: most new ones never come again, and filling an
  // entry that has left the processor's cache takes as long as planning.
  Entry* home(const Call& call);
  // For a plan that is not kept.
  Entry& spare();

 private:
  struct Place {
    uint64_t hash = 0;
    std::unique_ptr<Entry> entry;
  };

  Entry none_;
  std::array<Entry*, 128> latest_{};
  std::array<Place, 1024> places_;
  std::vector<std::unique_ptr<Entry>> spares_;
};

class InUse {
 public:
  explicit InUse(PlanMemo::Entry& entry) : entry_(entry) { entry_.in_use = true; }
  InUse(const InUse&) = delete;
  ~InUse() { entry_.in_use = false; }

 private:
  PlanMemo::Entry& entry_;
};

// A thread's own T, made on first use. A thread_local with a destructor would cost a check at each use.
template <class T>
class PerThread {
 public:
  static T& get() { return instance ? *instance : make(); }

 private:
  [[gnu::noinline]] static T& make() {
    struct Owner {
      ~Owner() { delete std::exchange(instance, nullptr); }
    };
    thread_local const Owner owner;
    instance = new T;
    return *instance;
  }

  static constinit inline thread_local T* instance = nullptr;
};

}  // namespace opl
