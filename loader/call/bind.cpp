#include "call/bind.h"

#include <bit>

#include "call/workspace.h"

namespace opl {
namespace {

using Form = Param::Form;

static_assert(std::endian::native == std::endian::little, "a narrow value is read from the start of its room");

// Plugins may read a whole word, as the CPU's does to fill a register.
int room_for(OplParamType type) {
  constexpr int kWord = sizeof(uint64_t);
  const bool is_pointer = (type.flags & OPL_TYPE_POINTER) != 0;
  return is_pointer ? kWord : std::max(kWord, (type.bytes + kWord - 1) / kWord * kWord);
}

int64_t count_of(const Expression& expression, Values& values, const char* key) {
  const int64_t value = values.evaluate(expression);
  if (value < 0) fail(OPL_ARGUMENT_ERROR, key, " '", expression.text, "' is negative: ", value);
  return value;
}

}  // namespace

bool Launch::bind_geometry(const StepRoute& route, Solution& solution) {
  const Step& step = *(step_ = route.step);
  Values& values = solution.values();
  request_ = {};
  request_.size = sizeof request_;
  for (size_t k = 0; k < 3; ++k) {
    request_.grid[k] = k < step.grid.size() ? count_of(step.grid[k], values, "the grid") : 1;
    if (request_.grid[k] == 0) return false;
  }
  if (step.split) {
    request_.split = count_of(step.split, values, "the split");
    if (request_.split == 0) return false;
  }
  for (size_t k = 0; k < 3; ++k)
    request_.block[k] = k < step.block.size() ? count_of(step.block[k], values, "the block") : 1;
  if (step.shared) request_.shared = count_of(step.shared, values, "the shared memory");
  key_values_ = route.words;
  for (size_t i = 0; i < route.keys.size(); ++i) {
    if (!route.keys[i]) continue;
    OplSettingValue& given = key_values_[i];
    for (const Expression& value : route.keys[i]->values) given.values[given.count++] = values.evaluate(value);
  }
  request_.settings = key_values_.data();
  return true;
}

void Launch::bind_params(const Kernel& kernel, Solution& solution) {
  const int count = static_cast<int>(step_->params.size());
  kernel_ = &kernel;
  int size = 0;
  for (const OplParamType type : kernel.signature) size += room_for(type);
  bytes_.assign(size, {});
  values_.resize(count);
  tensors_.assign(count, nullptr);
  for (auto* patches : {&address_patches_, &stream_patches_, &real_patches_, &expression_patches_}) patches->clear();
  fixed_values_.clear();
  for (int i = 0, offset = 0; i < count; offset += room_for(kernel.signature[i++])) {
    values_[i] = &bytes_[offset];
    bind_param({offset, i, step_->params[i].argument, kernel.signature[i].bytes}, solution);
  }
  request_.values = values_.data();
  request_.tensors = tensors_.data();
  request_.count = count;
  request_.workspace = allocate_workspace;
}

void Launch::bind_param(const Patch& place, Solution& solution) {
  const Param& param = step_->params[place.param];
  Values& values = solution.values();
  switch (param.form) {
    case Form::Tensor:
      if (const View& view = solution.view(param.argument); view.state != View::State::Absent) {
        address_patches_.push_back(place);
        request_.bytes += std::min(view.layout.elements * view.layout.element_bytes, INT64_MAX / kMostParams);
      }
      break;
    case Form::Real:
      real_patches_.push_back(place);
      break;
    case Form::Number:
      if (!param.varies) {
        write_expression(place, values);
        break;
      }
      expression_patches_.push_back(place);
      for (const int slot : param.fixed_slots) {
        if (values.known(slot)) fixed_values_.emplace_back(slot, values[slot]);
      }
      break;
    case Form::Stream:
      stream_patches_.push_back(place);
      break;
    case Form::Allocator:
      write(place.offset, &allocate_workspace);
      break;
    case Form::Begin:
      write_integer(place, request_.split);  // A thread's part may start nearly that far on.
      write_integer(place, 0);
      request_.begin = place.param;
      break;
    case Form::End:
      write_integer(place, request_.split);
      request_.end = place.param;
      break;
    case Form::Text:
      write(place.offset, param.words[param.expression ? values.evaluate(param.expression) : 0].c_str());
      break;
    case Form::DType:
      write(place.offset, DType{values.evaluate(param.expression)}.dlpack());
      break;
    case Form::Null:
      break;
  }
}

void Launch::write_integer(const Patch& place, int64_t value) {
  const DType dtype = dtype_of(kernel_->signature[place.param]);
  if (dtype == kF64) return write(place.offset, static_cast<double>(value));
  if (dtype == kF32) return write(place.offset, static_cast<float>(value));
  if (!dtype.holds(value)) {
    fail(OPL_ARGUMENT_ERROR, "'", step_->params[place.param].text, "' is ", value, ", which does not fit the ",
         dtype.name(), " that ", kernel_->label, " takes it as");
  }
  write(place.offset, value);
}

void Launch::write_expression(const Patch& place, Values& values) {
  const Expression& expression = step_->params[place.param].expression;
  if (!expression.is_real()) return write_integer(place, values.evaluate(expression));
  const double real = values.evaluate_real(expression, expression.root());
  if (place.bytes == sizeof(double)) return write(place.offset, real);
  write(place.offset, narrowed(real, expression.text));
}

void Launch::fail_to_narrow(double real, const std::string& name) {
  fail(OPL_ARGUMENT_ERROR, name, " is ", real_text(real), ", which does not fit an f32");
}

void Launch::patch_expressions(const Op& op, Arguments arguments) {
  Values values(op.slots);
  for (const auto& [slot, value] : fixed_values_) values.set(slot, value);
  for (const int i : op.integers_in_params)
    values.set(op.arguments[i].slot, integer_value(op.arguments[i], arguments[i]));
  for (const Patch& patch : expression_patches_) write_expression(patch, values);
}

}  // namespace opl
