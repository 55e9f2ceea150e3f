#include "dispatch/call.h"

#include "dispatch/execute.h"
#include "dispatch/plan_memo.h"
#include "dispatch/planner.h"

namespace opl {
namespace {

using Entry = PlanMemo::Entry;

struct Memos {
  PlanMemo calls;
  PlanMemo questions;  // those of supports(), whose plans cannot be run
};

// A plain pointer, because a thread_local with a destructor costs a check at each use.
thread_local Memos* thread_memos = nullptr;

[[gnu::noinline]] Memos& make_memos() {
  struct Owner {
    ~Owner() { delete std::exchange(thread_memos, nullptr); }
  };
  thread_local const Owner owner;
  return *(thread_memos = new Memos);
}

Memos& memos() { return thread_memos ? *thread_memos : make_memos(); }

class InUse {
 public:
  explicit InUse(Entry& entry) : entry_(entry) { entry_.in_use = true; }
  InUse(const InUse&) = delete;
  ~InUse() { entry_.in_use = false; }

 private:
  Entry& entry_;
};

inline void call_by(Entry*& likeliest, Entry*& used, const LiveOp& op, Arguments arguments, const OplCaller& caller);

// The outputs are then passed like the caller's own, and get the same checks.
[[gnu::noinline]] void call_with_new_outputs(const LiveOp& op, Entry& entry, Arguments arguments,
                                             const OplCaller& caller) {
  const Op& model = op.model();
  OplValue values[OPL_MAX_ARGUMENTS];
  OplTensor tensors[OPL_MAX_ARGUMENTS];
  int64_t shapes[OPL_MAX_ARGUMENTS][OPL_MAX_RANK];
  for (int i = 0; i < model.passed_count; ++i) values[i] = arguments[i];
  {
    const InUse in_use(entry);
    for (Plan::Tensor& output : entry.plan.outputs) {
      OplTensor& tensor = tensors[output.argument] = allocate(model, output, entry.plan.placement->tensors, caller);
      tensor.shape = std::copy_n(output.layout.shape, output.layout.ndim, shapes[output.argument]) - output.layout.ndim;
      tensor.strides = nullptr;
      values[output.argument] = {OPL_VALUE_TENSOR, 0, {&tensor}};
    }
  }
  call_by(entry.with_outputs, entry.with_outputs, op, {values, static_cast<size_t>(model.passed_count)}, caller);
}

void run(const LiveOp& op, Entry& entry, Arguments arguments, const OplCaller& caller) {
  if (!entry.plan.outputs.empty()) return call_with_new_outputs(op, entry, arguments, caller);
  const InUse in_use(entry);
  execute(op.model(), entry.plan, arguments, caller);
}

[[gnu::noinline]] void plan_and_run(Entry*& likeliest, Entry*& used, const LiveOp& op, Arguments arguments,
                                    const OplCaller& caller) {
  Entry* entry = &memos().calls.home(op, arguments, caller.backend);
  std::unique_ptr<Entry> spare;
  if (entry->in_use) entry = (spare = std::make_unique<Entry>()).get();
  if (!entry->matches(op, arguments, caller.backend)) {
    const InUse in_use(*entry);
    entry->geometry[0] = 0;
    make_plan(op, arguments, caller, Intent::Call, entry->plan);
    entry->label(op, arguments, caller.backend);
    entry->next = entry;
  }
  if (!spare) used = likeliest = entry;
  run(op, *entry, arguments, caller);
}

[[gnu::always_inline]] inline void call_by(Entry*& likeliest, Entry*& used, const LiveOp& op, Arguments arguments,
                                           const OplCaller& caller) {
  if (likeliest && likeliest->matches(op, arguments, caller.backend))
    return run(op, *(used = likeliest), arguments, caller);
  plan_and_run(likeliest, used, op, arguments, caller);
}

}  // namespace

void call(const LiveOp& op, Arguments arguments, const OplCaller& caller) {
  Entry*& latest = memos().calls.latest(op);
  call_by(latest ? latest->next : latest, latest, op, arguments, caller);
}

void supports(const LiveOp& op, Arguments arguments, const OplCaller& caller) {
  Entry& entry = memos().questions.home(op, arguments, caller.backend);
  if (entry.matches(op, arguments, caller.backend)) return check_memory(op.model(), entry.plan, arguments);
  Plan plan;
  make_plan(op, arguments, caller, Intent::Look, plan);
  check_memory(op.model(), plan, arguments);
  if (!plan.lasting) return;
  entry.plan = std::move(plan);
  entry.label(op, arguments, caller.backend);
}

void prepare(const LiveOp& op, Arguments arguments, const OplCaller& caller) {
  Plan plan;
  make_plan(op, arguments, caller, Intent::Prepare, plan);
}

std::string explain(const LiveOp& op, Arguments arguments, const OplCaller& caller) {
  Plan plan;
  Strings story;
  try {
    make_plan(op, arguments, caller, Intent::Look, plan, &story);
    check_memory(op.model(), plan, arguments);
    if (plan.launch_count == 0 && plan.tensors.empty())
      story.emplace_back("the tensors are empty, so nothing is launched");
  } catch (const Error& error) {
    story.push_back(cat("the call would fail: ", replace_all(error.what(), "\n", "\n    ")));
  }
  const std::string device =
      plan.placement ? cat(" on ", plan.placement->device.target.text(), " (", plan.placement->device.name, ")") : "";
  return cat(op.model().name, device, "\n  ", join(story, "\n  "));
}

}  // namespace opl
