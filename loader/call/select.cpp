#include "call/select.h"

#include <algorithm>

#include "call/taken_strides.h"

namespace opl {
namespace {

using Reason = Misfit::Reason;

bool runs(const Step& step, Values& values) { return !step.when || values.evaluate(step.when) != 0; }

std::optional<Misfit> check_strides(const Step& step, int argument, Solution& solution) {
  const View& view = solution.view(argument);
  if (!view.has_elements()) return std::nullopt;
  const Collapsed& collapsed = view.collapsed;
  const auto takes = [&](Slot::Kind kind, int dimension) {
    return takes_stride(solution.op(), step, argument, kind, dimension, solution.values());
  };
  if (collapsed.levels > 1) {
    if (!takes(Slot::Kind::OuterStride, 0) || !takes(Slot::Kind::InnerRows, 0))
      return Misfit{Reason::NotOneStride, argument};
    if (collapsed.levels > 2) return Misfit{Reason::NotTwoStrides, argument};
  }
  for (int k = collapsed.ndim - 1; k >= 0; --k) {
    if (collapsed.strides[k] != collapsed.dense_stride(k) && !takes(Slot::Kind::Stride, k))
      return Misfit{Reason::NotDense, argument, k};
  }
  return std::nullopt;
}

// A stride that is never stepped along agrees with any other.
std::optional<Misfit> solve_same(int same, Solution& solution) {
  Values& values = solution.values();
  const std::vector<int>& members = solution.op().slots[same].members;
  int first = -1;
  for (const int member : members) {
    const Slot& slot = solution.op().slots[member];
    const View& view = solution.view(slot.argument);
    if (!view.has_elements()) continue;
    if (slot.kind == Slot::Kind::Stride && slot.dimension == 0 && view.collapsed.shape[0] == 1) continue;
    if (first < 0) first = member;
    if (values[member] != values[first]) return Misfit{.reason = Reason::UnequalStrides, .slots = {first, member}};
  }
  values.set(same, values[first < 0 ? members[0] : first]);
  return std::nullopt;
}

std::optional<Misfit> check_step(const StepRoute& route, Solution& solution) {
  for (const int same : route.step->same_strides) {
    if (const std::optional<Misfit> misfit = solve_same(same, solution)) return misfit;
  }
  // A library is given each tensor's whole description.
  if ((route.kind_flags & OPL_KIND_LIBRARY_OP) != 0) return std::nullopt;
  for (const Param& param : route.step->params) {
    if (param.form != Param::Form::Tensor) continue;
    if (const std::optional<Misfit> misfit = check_strides(*route.step, param.argument, solution)) return misfit;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Misfit> find_misfit(const Route& route, Solution& solution) {
  const Impl& impl = *route.impl;
  if (!route.excluded.empty()) return Misfit{Reason::Target};
  if (impl.when && solution.values().evaluate(impl.when) == 0) return Misfit{Reason::When};
  for (const int scratch : impl.scratch) solution.make_pending(scratch);
  for (const StepRoute& step : route.steps) {
    if (!runs(*step.step, solution.values())) continue;
    if (const std::optional<Misfit> misfit = check_step(step, solution)) return misfit;
  }
  return std::nullopt;
}

std::optional<Choice> select(std::span<const Route> routes, Solution& solution) {
  for (const Route& route : routes) {
    if (find_misfit(route, solution)) continue;
    Choice choice{&route, {}};
    for (size_t i = 0; i < route.steps.size(); ++i) choice.steps[i] = runs(*route.steps[i].step, solution.values());
    return choice;
  }
  return std::nullopt;
}

}  // namespace opl
