#pragma once

#include <vector>

#include "tensors.h"

namespace opl::python {

// An op and what a call needs to know of it.
struct Signature {
  const OplOp* op;
  const OplOpInfo* info;
  size_t first_output;
  std::vector<nb::object> names;  // the arguments', then "stream" and "backend"
};

// Python's arguments as the library's. A bad one raises ArgumentError.
class Call : Interpreter {
 public:
  Call(const Signature& signature, PyObject* const* arguments, size_t positional, PyObject* keywords);
  Call(const Call&) = delete;
  ~Call();

  template <class... More>
  OplStatus pass_to(OplStatus (*function)(const OplOp*, const OplValue*, size_t, const OplCaller*, More...),
                    More... more) {
    return function(signature_.op, values_, signature_.info->count, &caller_, more...);
  }
  // Launches, and returns a new reference to the outputs. `name` is for profilers.
  PyObject* run(PyObject* name);

 private:
  void place_keywords(PyObject* const* values, PyObject* keywords);
  void read_tensor(size_t position);
  void read_scalar(size_t position);
  void find_stream();
  void ask_adapter_for_place();
  void wait_for_stream();
  void hand_outputs_over();
  nb::object new_through_adapter(OplTensor& tensor, bool is_scratch);
  static int allocate(void* user, int32_t argument, OplTensor* tensor);
  [[noreturn]] void fail(const std::string& message) const;

  const Signature& signature_;
  OplCaller caller_;
  TensorReader reader_;
  // The first tensor, after which outputs are made.
  Framework* framework_ = nullptr;
  size_t first_tensor_ = 0;
  uint64_t versioned_ = 0;  // a bit for each written tensor that has a version
  uint64_t allocated_ = 0;  // and for each new output
  bool may_have_tangent_ = true;
  PyObject* stream_ = nullptr;
  bool owns_scratch_ = false;  // that no framework will keep until the stream has run the call

  PyObject* objects_[OPL_MAX_ARGUMENTS];  // borrowed, but for the new outputs
  OplValue values_[OPL_MAX_ARGUMENTS];
  OplTensor tensors_[OPL_MAX_ARGUMENTS];
  int64_t strides_[OPL_MAX_ARGUMENTS][OPL_MAX_RANK];
};

}  // namespace opl::python
