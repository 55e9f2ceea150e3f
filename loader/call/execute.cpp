#include "call/execute.h"

#include <algorithm>
#include <bit>

#include "call/overlap.h"
#include "call/workspace.h"
#include "runtime/caller.h"

namespace opl {
namespace {

[[gnu::noinline]] void check_close_pair(const Op& op, const Plan& plan, const Plan::Pair& pair, int64_t distance) {
  const Plan::Tensor& written = plan.tensors[pair.written];
  const Plan::Tensor& other = plan.tensors[pair.other];
  const Argument& argument = op.arguments[written.argument];
  const bool may_be_same = std::count(argument.inplace.begin(), argument.inplace.end(), other.argument) != 0;
  if (may_be_same && distance == 0 && same_elements(written.layout, other.layout)) return;
  if (!overlap(written.layout, other.layout, distance)) return;
  const std::string& name = op.arguments[other.argument].name;
  fail(OPL_ARGUMENT_ERROR, argument.name, " overlaps ", name, ", and the op writes it; pass ",
       may_be_same ? cat(name, " itself or ") : "", "a separate tensor");
}

// Finds the first element outside the range, and leaves its index in `index`.
template <class Element>
const Element* find_outside(const Element* data, const Layout& layout, const Plan::Range& range, int k,
                            int64_t* index) {
  if (k == layout.ndim)
    return std::cmp_less(+*data, range.least) || std::cmp_greater(+*data, range.most) ? data : nullptr;
  for (index[k] = 0; index[k] < layout.shape[k]; ++index[k]) {
    if (const Element* found = find_outside(data + index[k] * layout.strides[k], layout, range, k + 1, index))
      return found;
  }
  return nullptr;
}

template <class Element>
void check_range_of(const Argument& argument, const Layout& layout, const Plan::Range& range, const char* data) {
  int64_t index[OPL_MAX_RANK];
  const Element* found = find_outside(reinterpret_cast<const Element*>(data), layout, range, 0, index);
  if (!found) return;
  fail(OPL_ARGUMENT_ERROR, argument.name, '[', join(std::vector(index, index + layout.ndim)), "] is ", +*found,
       ", outside the range ", range.least, " to ", range.most, " ('", argument.least.text, "' to '",
       argument.most.text, "')");
}

[[gnu::noinline]] void check_range(const Op& op, const Plan::Tensor& tensor, const Plan::Range& range,
                                   const char* data) {
  using Check = decltype(&check_range_of<int8_t>);
  constexpr Check kSigned[] = {check_range_of<int8_t>, check_range_of<int16_t>, check_range_of<int32_t>,
                               check_range_of<int64_t>};
  constexpr Check kUnsigned[] = {check_range_of<uint8_t>, check_range_of<uint16_t>, check_range_of<uint32_t>,
                                 check_range_of<uint64_t>};
  const Check* checks = tensor.dtype.code() == OPL_INT ? kSigned : kUnsigned;
  checks[std::countr_zero<unsigned>(tensor.dtype.bytes())](op.arguments[tensor.argument], tensor.layout, range, data);
}

[[noreturn, gnu::noinline]] void fail_with_result(const Op& op, const Plan& plan, const Kernel& kernel,
                                                  int64_t result) {
  if (result > 0 || -result > op.passed_count) fail(OPL_DEVICE_ERROR, kernel.label, " failed with code ", result);
  Strings written;
  for (const Plan::Tensor& tensor : plan.tensors) {
    if (op.arguments[tensor.argument].written()) written.push_back(op.arguments[tensor.argument].name);
  }
  const Argument& argument = op.arguments[-result - 1];
  fail(OPL_ARGUMENT_ERROR, argument.name, " holds a value that ", kernel.label, " refuses (", argument.declaration, ")",
       written.empty() ? "" : cat("; ", join(written), " may have been written by then"));
}

}  // namespace

[[gnu::noinline]] OplTensor allocate(const Op& op, Plan::Tensor& planned, OplDevice device, const OplCaller& caller) {
  const Argument& argument = op.arguments[planned.argument];
  const bool output = argument.role == Argument::Role::Output;
  Layout& layout = planned.layout;
  OplTensor tensor{nullptr, device, layout.ndim, planned.dtype.dlpack(), layout.shape, layout.strides, 0};
  if (!output && layout.elements == 0) return tensor;
  if (!caller.allocate)
    fail(OPL_ARGUMENT_ERROR, argument.name, " must be allocated, but the caller gave no allocate callback");
  if (caller.allocate(caller.user, output ? planned.argument : -1, &tensor) != 0 ||
      (!tensor.data && layout.elements != 0)) {
    fail(OPL_DEVICE_ERROR, "cannot allocate ", argument.name, ", of shape ", layout.shape_text());
  }
  if (!output && reinterpret_cast<uintptr_t>(address_of(tensor)) % kAllocatedAlignment != 0) {
    fail(OPL_ARGUMENT_ERROR, "the caller allocated ", argument.name, " at an address that is not a multiple of ",
         kAllocatedAlignment);
  }
  return tensor;
}

void check_and_patch_values(const Op& op, Plan& plan, Arguments arguments) {
  for (const int i : op.integers_in_params) integer_value(op.arguments[i], arguments[i]);
  for (Launch& launch : plan.current_launches()) launch.patch_numbers(op, arguments);
  const auto address = [&](int tensor) {
    return address_of(*arguments.values[plan.tensors[tensor].argument].as.tensor);
  };
  for (Plan::Pair& pair : plan.pairs) {
    const auto distance = static_cast<int64_t>(reinterpret_cast<uintptr_t>(address(pair.other)) -
                                               reinterpret_cast<uintptr_t>(address(pair.written)));
    if (distance <= pair.nearest || distance >= pair.farthest || distance == pair.cleared) continue;
    check_close_pair(op, plan, pair, distance);
    pair.cleared = distance;
  }
  for (const Plan::Range& range : plan.ranges)
    check_range(op, plan.tensors[range.tensor], range, address(range.tensor));
}

[[gnu::flatten]] void execute(const Op& op, Plan& plan, Arguments arguments, const OplCaller& caller) {
  check_and_patch_values(op, plan, arguments);
  const Placement& placement = *plan.placement;
  const Plugin& plugin = *placement.device.target.plugin;

  OplTensor scratch[OPL_MAX_ARGUMENTS];
  for (Plan::Tensor& planned : plan.scratch)
    scratch[planned.argument] = allocate(op, planned, placement.tensors, caller);
  const auto tensor = [&](int argument) {
    return argument < op.passed_count ? arguments.values[argument].as.tensor : &scratch[argument];
  };

  for (Launch& launch : plan.current_launches()) launch.patch_places(tensor, caller.stream);

  const Busy busy(caller, plan.slow);
  for (const auto& [argument, bytes] : plan.zeroed) {
    plugin.memory(OPL_MEMORY_ZERO, placement.device.ordinal, caller.stream, address_of(*tensor(argument)), nullptr,
                  bytes);
  }
  const RunningCall running(caller, placement.tensors);
  for (Launch& launch : plan.current_launches()) {
    OplLaunch& request = launch.request();
    request.result = 0;
    plugin.launch(launch.kernel().handle, request);
    if (request.result != 0) fail_with_result(op, plan, launch.kernel(), request.result);
  }
}

}  // namespace opl
