#include "torch_dispatcher.h"

#include <bit>
#include <memory>
#include <vector>

#include "torch_library.h"

namespace opl::python {
namespace {

using Handle = TorchLibrary::Handle;
// torch's StableIValue. The kernel owns those that it is given, and torch those that it leaves.
using Boxed = uint64_t;
using BoxedFunction = void (*)(Boxed* stack, uint64_t arguments, uint64_t results);

// The release whose conventions are followed here, which later ones keep for those who name it.
constexpr uint64_t kTorch_2_10 = uint64_t{2} << 56 | uint64_t{10} << 48;
constexpr size_t kMostKernels = 1024;

struct StableInterface {
  const TorchLibrary* library = TorchLibrary::find();
  int (*open_library)(const char* name, const char* key, const char* file, uint32_t line, void** library) = nullptr;
  int (*implement)(void* library, const char* op, BoxedFunction function, uint64_t version) = nullptr;
  int (*copy_handle)(Handle, Handle* copy) = nullptr;
  int (*read_string)(void* string, const char** text) = nullptr;
  int (*delete_string)(void* string) = nullptr;
  // pybind11::detail::type_caster<c10::SymInt>::load
  bool (*load_integer)(void* caster, PyObject* object, bool convert) = nullptr;

  bool find() {
    const auto get = [&]<class Function>(Function& function, const char* name) {
      function = library->symbol<Function>(name);
      return function != nullptr;
    };
    return library && get(open_library, "aoti_torch_library_init_impl") && get(implement, "torch_library_impl") &&
           get(copy_handle, "aoti_torch_new_tensor_handle") && get(read_string, "torch_string_c_str") &&
           get(delete_string, "torch_delete_string") &&
           get(load_integer, "_ZN8pybind116detail11type_casterIN3c106SymIntEvE4loadENS_6handleEb");
  }
};

class InterpreterLock {
 public:
  InterpreterLock() = default;
  InterpreterLock(const InterpreterLock&) = delete;
  ~InterpreterLock() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = take_interpreter_lock(PyGILState_Ensure);
};

// Hands a call to the op, which checks it as it does any other.
class TorchKernel {
 public:
  enum class Type { Tensor, Integer, Bool, Real, Text, DType };
  struct Parameter {
    Type type;
    bool optional;
  };

  TorchKernel(StableInterface torch, std::vector<Parameter> parameters, nb::handle raiser)
      : torch_(torch), parameters_(std::move(parameters)), raiser_(nb::borrow(raiser)) {}

  void set_op(nb::handle op) { op_ = nb::borrow(op); }

  [[gnu::noinline]] void run(Boxed* stack, uint64_t result_count) const {
    const InterpreterLock lock;
    nb::object results = call(stack);
    if (!results.is_valid()) throw_as_torch_would();
    for (uint64_t i = 0; i < result_count; ++i) {
      PyObject* tensor = result_count == 1 ? results.ptr() : PyTuple_GetItem(results.ptr(), static_cast<Py_ssize_t>(i));
      Handle copy = nullptr;
      torch_.copy_handle(torch_.library->handle_of(tensor), &copy);
      stack[i] = std::bit_cast<Boxed>(copy);
    }
  }

 private:
  nb::object call(const Boxed* stack) const {
    PyObject* arguments[OPL_MAX_ARGUMENTS];
    size_t count = 0;
    PyObject* results = guarded([&] {
      for (; count < parameters_.size(); ++count)
        arguments[count] = unbox(parameters_[count], stack[count]).release().ptr();
      const nb::object op = op_;  // Another thread may set another meanwhile.
      return PyObject_Vectorcall(op.ptr(), arguments, count, nullptr);
    });
    for (size_t i = 0; i < count; ++i) Py_DECREF(arguments[i]);
    return nb::steal(results);
  }

  nb::object unbox(Parameter parameter, Boxed value) const {
    if (parameter.optional) {
      const std::unique_ptr<Boxed> inner(std::bit_cast<Boxed*>(value));
      if (!inner) return nb::none();
      value = *inner;
    }
    switch (parameter.type) {
      case Type::Tensor:
        return torch_.library->adopt(std::bit_cast<Handle>(value));
      case Type::Integer:
        return nb::int_(static_cast<int64_t>(value));
      case Type::Bool:
        return nb::bool_(static_cast<uint8_t>(value) != 0);
      case Type::Real:
        return nb::float_(std::bit_cast<double>(value));
      case Type::DType: {
        const OplDType dtype = TorchLibrary::dtype_numbered(static_cast<uint32_t>(value));
        return nb::str(dtype.bits == 0 ? "a dtype that no op takes" : opl_dtype_name(dtype));
      }
      default: {
        const std::unique_ptr<void, int (*)(void*)> string(std::bit_cast<void*>(value), torch_.delete_string);
        const char* text = nullptr;
        torch_.read_string(string.get(), &text);
        return decode(text);
      }
    }
  }

  // torch turns any C++ exception into a RuntimeError, but for its own carrier of Python's, which its C interface
  // cannot make. So one of its converters is given an object that raises the error as soon as it is looked at.
  [[noreturn]] void throw_as_torch_would() const {
    const nb::python_error error;
    int64_t caster = 0;
    torch_.load_integer(&caster, raiser_(error.value()).ptr(), false);
    throw std::runtime_error(text_of(error.value()));
  }

  StableInterface torch_;
  std::vector<Parameter> parameters_;
  nb::object raiser_;
  nb::object op_;
};

// Never freed, as torch may call them for as long as the process lives.
TorchKernel* kernels[kMostKernels];
size_t kernel_count = 0;

// torch passes a kernel nothing to tell it from others, so each has a function of its own. A table of them would have
// to be relocated at every start.
template <size_t First, size_t Count>
BoxedFunction function_for(size_t index) {
  if constexpr (Count == 1) {
    return [](Boxed* stack, uint64_t /*arguments*/, uint64_t results) { kernels[First]->run(stack, results); };
  } else {
    constexpr size_t kHalf = Count / 2;
    return index < First + kHalf ? function_for<First, kHalf>(index) : function_for<First + kHalf, kHalf>(index);
  }
}

// "Tensor?", "SymInt" and the like.
TorchKernel::Parameter parameter_of(std::string_view type) {
  using enum TorchKernel::Type;
  constexpr std::pair<std::string_view, TorchKernel::Type> kTypes[] = {
      {"Tensor", Tensor}, {"SymInt", Integer}, {"bool", Bool}, {"float", Real}, {"str", Text}, {"ScalarType", DType}};
  for (const auto& [name, known] : kTypes) {
    if (type.starts_with(name)) return {known, type.ends_with('?')};
  }
  throw std::invalid_argument(std::string(type));
}

nb::object add_kernel(const char* space, const char* overload, const nb::list& types, nb::handle op,
                      nb::handle raiser) {
  StableInterface torch;
  if (!torch.find() || kernel_count == kMostKernels) return nb::none();
  std::vector<TorchKernel::Parameter> parameters;
  for (const nb::handle type : types) parameters.push_back(parameter_of(text_of(type)));
  const size_t index = kernel_count++;
  kernels[index] = new TorchKernel(torch, std::move(parameters), raiser);
  kernels[index]->set_op(op);
  void* library = nullptr;
  if (torch.open_library(space, "CompositeExplicitAutograd", "oploader", 0, &library) != 0 ||
      torch.implement(library, overload, function_for<0, kMostKernels>(index), kTorch_2_10) != 0)
    raise(OPL_SYSTEM_ERROR, std::string("torch refuses a kernel for ") + overload);
  return nb::int_(index);
}

}  // namespace

void add_torch_functions(nb::module_& module) {
  module.def("add_torch_kernel", add_kernel);
  module.def("set_torch_kernel", [](size_t index, nb::handle op) { kernels[index]->set_op(op); });
  module.def("reads_torch_directly", [] { return TorchLibrary::find() != nullptr; });
}

}  // namespace opl::python
