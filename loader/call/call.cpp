#include "call/call.h"

#include "call/execute.h"
#include "call/plan_memo.h"
#include "call/planner.h"
#include "support/deep_stack.h"

namespace opl {
namespace {

using Entry = PlanMemo::Entry;

void run_with_new_outputs(PlanMemo& memo, Entry& entry, const Call& call);

void run(PlanMemo& memo, Entry& entry, const Call& call) {
  const InUse in_use(entry);
  if (entry.plan.outputs.empty()) {
    execute(call.op.model(), entry.plan, call.arguments, call.caller);
  } else {
    run_with_new_outputs(memo, entry, call);
  }
}

void plan_into(Entry& entry, const Call& call) {
  const InUse in_use(entry);
  Planner(call, Intent::Call, entry.plan).run();
}

// `home` is where to keep the plan, or null.
void plan_and_run(PlanMemo& memo, Entry* home, const Call& given) {
  const CopiedArguments arguments(given.arguments);
  const Call call{given.op, *arguments, given.caller};
  if (!home) {
    Entry& spare = memo.spare();
    plan_into(spare, call);
    return run(memo, spare, call);
  }
  // Before the plan, which a change of epoch meanwhile must retire.
  home->geometry.set(call);
  try {
    plan_into(*home, call);
  } catch (...) {
    home->geometry.clear();
    throw;
  }
  run(memo, *home, call);
}

// Returns the entry that holds the call's plan. If none does, plans and runs the call, and returns null.
[[gnu::noinline]] Entry* find_or_run(PlanMemo& memo, const Call& call) {
  Entry* home = memo.home(call);
  if (home && home->serves(call)) return home;
  on_deep_stack([&] { plan_and_run(memo, home, call); });
  return nullptr;
}

// The outputs are then passed like the caller's own, and get the same checks.
[[gnu::noinline]] void run_with_new_outputs(PlanMemo& memo, Entry& entry, const Call& given) {
  const Op& model = given.op.model();
  entry.values.resize(model.passed_count);
  entry.outputs.resize(model.passed_count);
  for (int i = 0; i < model.passed_count; ++i) entry.values[i] = given.arguments[i];
  for (Plan::Tensor& output : entry.plan.outputs) {
    OplTensor& tensor = entry.outputs[output.argument];
    tensor = allocate(model, output, entry.plan.placement->tensors, given.caller);
    tensor.shape = output.layout.shape;
    tensor.strides = nullptr;
    entry.values[output.argument] = {OPL_VALUE_TENSOR, kNewOutput, {&tensor}};
  }
  const Call call{given.op, {entry.values.data(), entry.values.size()}, given.caller};
  if (!entry.with_outputs->serves(call)) {
    Entry* found = find_or_run(memo, call);
    if (!found) return;
    entry.with_outputs = found;
  }
  run(memo, *entry.with_outputs, call);
}

}  // namespace

// Each layer of a model makes the calls of the one before, so the plan that came next last time is tried first.
void run_call(const Call& call) {
  PlanMemo& memo = PerThread<PlanMemo>::get();
  Entry*& latest = memo.latest(call.op);
  if (!latest->successor->serves(call)) {
    Entry* found = find_or_run(memo, call);
    if (!found) return;
    latest->successor = found;
  }
  latest = latest->successor;
  run(memo, *latest, call);
}

}  // namespace opl
