#include "dispatch/pack.h"

#include <bit>

namespace opl {
namespace {

using Form = Param::Form;
using Patch = Plan::Patch;

static_assert(std::endian::native == std::endian::little, "narrow values are kept in a cell's low bytes");

int64_t count_of(const Expression& expression, Values& values, const char* key) {
  const int64_t value = values.evaluate(expression);
  if (value < 0) fail(OPL_ARGUMENT_ERROR, key, " '", expression.text, "' is negative: ", value);
  return value;
}

uint64_t integer_cell(int64_t value, OplParamType type, const Param& param, const Kernel& kernel) {
  const DType dtype = dtype_of(type);
  if (dtype == kF64) return std::bit_cast<uint64_t>(static_cast<double>(value));
  if (dtype == kF32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (!dtype.holds(value)) {
    fail(OPL_ARGUMENT_ERROR, "'", param.text, "' is ", value, ", which does not fit the ", dtype.name(), " that ",
         kernel.label, " takes it as");
  }
  return value;
}

}  // namespace

bool plan_geometry(const StepRoute& route, Binding& binding, Plan::Launch& launch) {
  const Step& step = *route.step;
  Values& values = binding.values();
  OplLaunch& request = launch.request;
  request = {};
  request.size = sizeof request;
  for (size_t k = 0; k < 3; ++k) {
    request.grid[k] = k < step.grid.size() ? count_of(step.grid[k], values, "the grid") : 1;
    if (request.grid[k] == 0) return false;
  }
  if (step.split && (request.split = count_of(step.split, values, "the split")) == 0) return false;
  for (size_t k = 0; k < 3; ++k)
    request.block[k] = k < step.block.size() ? count_of(step.block[k], values, "the block") : 1;
  if (step.shared) request.shared = count_of(step.shared, values, "the shared memory");
  launch.key_values = route.words;
  for (size_t i = 0; i < route.keys.size(); ++i) {
    if (!route.keys[i]) continue;
    OplSettingValue& given = launch.key_values[i];
    for (const Expression& value : route.keys[i]->values) given.values[given.count++] = values.evaluate(value);
  }
  request.settings = launch.key_values.data();
  return true;
}

void pack_params(const Step& step, const Kernel& kernel, Binding& binding, Plan::Launch& launch) {
  const int count = static_cast<int>(step.params.size());
  OplLaunch& request = launch.request;
  launch.kernel = &kernel;
  launch.cells.assign(count, 0);
  launch.tensors.assign(count, nullptr);
  launch.values.resize(count);
  launch.patches.clear();
  for (int i = 0; i < count; ++i) {
    const Param& param = step.params[i];
    const OplParamType type = kernel.signature[i];
    uint64_t& cell = launch.cells[i];
    launch.values[i] = &cell;
    switch (param.form) {
      case Form::Tensor:
        if (const View& view = binding.view(param.argument); view.state != View::State::Absent) {
          launch.patches.push_back({Patch::Kind::Address, i, param.argument});
          request.bytes += std::min(view.layout.elements * view.layout.element_bytes, INT64_MAX / kMostParams);
        }
        break;
      case Form::Real:
        launch.patches.push_back(
            {dtype_of(type) == kF32 ? Patch::Kind::Float : Patch::Kind::Double, i, param.argument});
        break;
      case Form::Integer:
        cell = integer_cell(binding.values().evaluate(param.expression), type, param, kernel);
        break;
      case Form::Stream:
        launch.patches.push_back({Patch::Kind::Stream, i, -1});
        break;
      case Form::Allocator:
        cell = reinterpret_cast<uintptr_t>(&allocate_workspace);
        break;
      case Form::Begin:
        integer_cell(request.split, type, param, kernel);
        request.begin = i;
        break;
      case Form::End:
        cell = integer_cell(request.split, type, param, kernel);
        request.end = i;
        break;
      case Form::Text:
        cell = reinterpret_cast<uintptr_t>(
            param.words[param.expression ? binding.values().evaluate(param.expression) : 0].c_str());
        break;
      case Form::DType:
        cell = std::bit_cast<uint32_t>(DType{binding.values().evaluate(param.expression)}.dlpack());
        break;
      case Form::Null:
        break;
    }
  }
  request.values = launch.values.data();
  request.tensors = launch.tensors.data();
  request.count = count;
  request.workspace = allocate_workspace;
}

}  // namespace opl
