#include "call/questions.h"

#include "call/execute.h"
#include "call/plan_memo.h"
#include "call/verdicts.h"
#include "support/deep_stack.h"

namespace opl {
namespace {

// Apart from those of calls, since its plans cannot be run.
struct SupportsMemo : PlanMemo {};

// The outputs that are yet to be allocated, and whose alignment the op may then tell apart.
std::vector<int> outputs_of_open_alignment(const Call& call, int64_t promised) {
  const Op& op = call.op.model();
  const auto is_alignment = [&](int slot) { return op.slots[slot].kind == Slot::Kind::Alignment; };
  std::vector<int> open;
  for (int i = 0; promised < op.alignment && i < op.passed_count; ++i) {
    const Argument& argument = op.arguments[i];
    if (argument.role == Argument::Role::Output && call.arguments[i].kind != OPL_VALUE_TENSOR &&
        std::any_of(argument.properties.begin(), argument.properties.end(), is_alignment))
      open.push_back(i);
  }
  return open;
}

// Gives `visit` a copy of the call and each set of alignments that the new outputs could have, the least last.
template <class Visit>
void for_each_outcome(const Call& given, Visit visit) {
  constexpr int kMostOutcomes = 1 << 16;
  const Op& op = given.op.model();
  const CopiedArguments arguments(given.arguments);
  const Call call{given.op, *arguments, given.caller};
  const auto promised = std::max(kAllocatedAlignment, static_cast<int64_t>(call.caller.alignment));
  const std::vector<int> open = outputs_of_open_alignment(call, promised);
  std::vector<int64_t> alignments(op.passed_count, op.alignment);
  for (int outcomes = 0; outcomes < kMostOutcomes; ++outcomes) {
    visit(call, alignments);
    // Counts down like an odometer.
    auto wheel = open.begin();
    for (; wheel != open.end() && alignments[*wheel] <= promised; ++wheel) alignments[*wheel] = op.alignment;
    if (wheel == open.end()) return;
    alignments[*wheel] /= 2;
  }
  fail(OPL_ARGUMENT_ERROR, "the new outputs could be aligned in more than the limit of ", kMostOutcomes,
       " ways; pass them");
}

// Code that is not loaded may yet go missing, or come.
bool will_last(const Call& call, const CodeSearch& search) {
  const auto is_loaded = [](const CodeSearch::Found& found) { return found.kernel != nullptr; };
  return search.passed_over.empty() && std::all_of(search.found.begin(), search.found.end(), is_loaded) &&
         outputs_of_open_alignment(call, kAllocatedAlignment).empty();
}

[[gnu::noinline]] void plan_support(const Call& given, PlanMemo::Entry* home) {
  for_each_outcome(given, [&](const Call& call, const std::vector<int64_t>& alignments) {
    Geometry geometry;
    geometry.set(call);
    Plan plan;
    Planner planner(call, Intent::Look, plan, alignments);
    planner.run();
    check_and_patch_values(call.op.model(), plan, call.arguments);
    if (!home || !will_last(call, planner.search())) return;
    home->plan = std::move(plan);
    home->geometry = std::move(geometry);
  });
}

}  // namespace

void supports(const Call& call) {
  PlanMemo::Entry* home = PerThread<SupportsMemo>::get().home(call);
  if (home && home->serves(call)) return check_and_patch_values(call.op.model(), home->plan, call.arguments);
  on_deep_stack([&] { plan_support(call, home); });
}

void prepare(const Call& given) {
  on_deep_stack([&] {
    for_each_outcome(given, [](const Call& call, const std::vector<int64_t>& alignments) {
      Plan plan;
      Planner(call, Intent::Prepare, plan, alignments).run();
      for (Launch& launch : plan.current_launches()) launch.patch_numbers(call.op.model(), call.arguments);
    });
  });
}

std::string explain(const Call& given) {
  Plan plan;
  Strings lines;
  const auto tell = [&](const Call& call, const std::vector<int64_t>& alignments) {
    lines.clear();
    Planner planner(call, Intent::Look, plan, alignments);
    try {
      planner.run();
    } catch (const Error&) {
      lines = verdicts(planner);
      throw;
    }
    lines = verdicts(planner);
    check_and_patch_values(call.op.model(), plan, call.arguments);
    if (plan.launch_count == 0 && plan.tensors.empty() && planner.search().found.empty())
      lines.emplace_back("the tensors are empty, so nothing is launched");
  };
  try {
    on_deep_stack([&] { for_each_outcome(given, tell); });
  } catch (const Error& error) {
    lines.push_back(cat("the call would fail: ", replace_all(error.what(), "\n", "\n    ")));
  }
  const std::string device =
      plan.placement ? cat(" on ", plan.placement->device.target.text(), " (", plan.placement->device.name, ")") : "";
  return cat(given.op.model().name, device, "\n  ", join(lines, "\n  "));
}

}  // namespace opl
