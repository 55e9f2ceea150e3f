// The last stage of planning: from a step and its kernel to a request that the plugin can launch.
#pragma once

#include <cmath>
#include <cstring>

#include "call/solve.h"
#include "runtime/kernels.h"

namespace opl {

// One launch. Its params lie in one buffer, which patches complete at each call. It keeps its memory when it is bound
// again.
class Launch {
 public:
  // False if there is nothing to launch.
  bool bind_geometry(const StepRoute& route, Solution& solution);
  // Converts the params to the kernel's types. A number that does not fit is an argument error.
  void bind_params(const Kernel& kernel, Solution& solution);

  // `tensor_of` gives the tensor of an argument.
  template <class TensorOf>
  void patch_places(TensorOf tensor_of, void* stream) {
    request_.stream = stream;
    for (const Patch& patch : address_patches_) {
      tensors_[patch.param] = tensor_of(patch.argument);
      write(patch.offset, address_of(*tensors_[patch.param]));
    }
    for (const Patch& patch : stream_patches_) write(patch.offset, stream);
  }
  void patch_numbers(const Op& op, Arguments arguments) {
    for (const Patch& patch : real_patches_) patch_real(patch, op.arguments[patch.argument], arguments[patch.argument]);
    if (!expression_patches_.empty()) patch_expressions(op, arguments);
  }

  const Kernel& kernel() const { return *kernel_; }
  OplLaunch& request() { return request_; }

 private:
  // A part of the buffer that is filled in at each call.
  struct Patch {
    int offset;
    int param;
    int argument;  // if it comes from just one
    int bytes;     // of a number
  };

  template <class Value>
  void write(int offset, Value value) {
    std::memcpy(&bytes_[offset], &value, sizeof value);
  }
  void bind_param(const Patch& place, Solution& solution);
  void write_integer(const Patch& place, int64_t value);
  void write_expression(const Patch& place, Values& values);
  static float narrowed(double real, const std::string& name) {
    const auto narrow = static_cast<float>(real);
    if (std::isinf(narrow) && !std::isinf(real)) fail_to_narrow(real, name);
    return narrow;
  }
  [[noreturn]] static void fail_to_narrow(double real, const std::string& name);
  void patch_real(const Patch& patch, const Argument& argument, const OplValue& given) {
    const OplValue& value = given.kind == OPL_VALUE_OMITTED ? argument.default_value : given;
    const double real = value.kind == OPL_VALUE_INT ? static_cast<double>(value.as.integer) : value.as.real;
    if (patch.bytes == sizeof(float)) return write(patch.offset, narrowed(real, argument.name));
    write(patch.offset, argument.dtype == kF64 ? real : double{narrowed(real, argument.name)});
  }
  void patch_expressions(const Op& op, Arguments arguments);

  const Step* step_ = nullptr;
  const Kernel* kernel_ = nullptr;
  OplLaunch request_{};
  std::vector<std::byte> bytes_;
  std::vector<void*> values_;  // where each param is in `bytes_`
  std::vector<const OplTensor*> tensors_;
  std::vector<OplSettingValue> key_values_;
  std::vector<Patch> address_patches_;
  std::vector<Patch> stream_patches_;
  std::vector<Patch> real_patches_;
  std::vector<Patch> expression_patches_;
  std::vector<std::pair<int, int64_t>> fixed_values_;  // by slot: the rest of what those expressions read
};

}  // namespace opl
