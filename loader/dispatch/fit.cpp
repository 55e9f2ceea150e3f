#include "dispatch/fit.h"

namespace opl {
namespace {

bool strides_fit(const Op& op, const TakenStrides& taken, const Binding& binding, std::string* why) {
  const View& view = binding.view(taken.argument);
  if (!view.has_elements()) return true;
  const Collapsed& collapsed = view.collapsed;
  const auto refuse = [&](const auto&... problem) {
    const Argument& argument = op.arguments[taken.argument];
    if (why) {
      *why = cat(argument.name, " is ", view.layout.shape_text(), " with strides ", view.layout.strides_text(),
                 ", but ", problem..., " (", argument.declaration, "); pass a contiguous ",
                 argument.written() ? "tensor" : "copy", ", or have the impl take the strides");
    }
    return false;
  };
  if (collapsed.levels > (taken.two_levels ? 2 : 1)) {
    return refuse("its leading dimensions must collapse to ", taken.two_levels ? "two strides" : "one stride");
  }
  for (int k = collapsed.ndim - 1; k >= 0; --k) {
    if ((taken.dimensions >> k & 1) == 0 && collapsed.strides[k] != collapsed.dense_stride(k)) {
      return refuse("its dimension '", op.arguments[taken.argument].dimensions[k].text, "' must be dense");
    }
  }
  return true;
}

// A stride that is never stepped along agrees with any other.
bool bind_same(const Op& op, int same, Binding& binding, std::string* why) {
  Values& values = binding.values();
  const std::vector<int>& members = op.slots[same].members;
  int first = -1;
  for (const int member : members) {
    const Slot& slot = op.slots[member];
    const View& view = binding.view(slot.argument);
    if (!view.has_elements() ||
        (slot.kind == Slot::Kind::Stride && slot.dimension == 0 && view.collapsed.shape[0] == 1))
      continue;
    if (first < 0) first = member;
    if (values[member] == values[first]) continue;
    if (why) {
      *why = cat(op.slots[first].name, " is ", values[first], " and ", slot.name, " is ", values[member],
                 ", but they must be equal; pass tensors that are laid out alike");
    }
    return false;
  }
  values.set(same, values[first < 0 ? members[0] : first]);
  return true;
}

}  // namespace

bool fits(const Op& op, const Route& route, Binding& binding, std::string* why) {
  const Impl& impl = *route.impl;
  if (impl.when && binding.values().evaluate(impl.when) == 0) {
    if (why) *why = cat("it needs ", impl.when.text);
    return false;
  }
  for (const int scratch : impl.scratch) binding.make_pending(scratch);
  for (const StepRoute& step : route.steps) {
    if (!runs(*step.step, binding)) continue;
    for (const TakenStrides& taken : step.step->strides) {
      if ((step.kind_flags & OPL_KIND_LIBRARY_OP) == 0 && !strides_fit(op, taken, binding, why)) return false;
    }
    for (const int same : step.step->same_strides) {
      if (!bind_same(op, same, binding, why)) return false;
    }
  }
  return true;
}

}  // namespace opl
