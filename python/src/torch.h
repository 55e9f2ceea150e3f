// What torch's own ops check and do, and its DLPack table does not.
#pragma once

#include "frameworks.h"

namespace opl::python {

// Thrown for a tensor that stands in for a real one while torch traces the program.
struct BeingTraced : std::runtime_error {
  BeingTraced() : std::runtime_error("only the call of an op can be traced") {}
};

// Of whatever torch allocates: c10::gAlignment, which its device allocators exceed.
constexpr size_t kTorchAlignment = 64;

// Whether a tracer runs the program on real tensors, and notes only what passes torch's dispatcher.
bool is_being_recorded();

struct TorchTensor {
  bool versioned;  // whether it has a version counter
  bool described;  // if not, DLPack must be asked
};

// Refuses a tensor whose memory does not hold its values, or that autograd would expect to follow. Describes it in a
// fraction of the time that the exchange table takes.
// `may_have_tangent` turns false if no tensor can have one now, which spares the call's others the question.
TorchTensor read_torch_tensor(PyObject* object, OplTensor& tensor, bool& may_have_tangent);

// Makes a tensor of this description on the current stream, and sets its data. That takes a fifth of the time of
// like.new_empty(). Null if that must be called instead.
nb::object new_torch_tensor(PyObject* like, OplTensor& tensor);

// Tells autograd that the tensor was written.
void bump_torch_version(PyObject* tensor);

// Shows a call in torch's profiler, if that is running and there is a name.
class ProfilerRange {
 public:
  explicit ProfilerRange(PyObject* name) {
    if (name) start(name);
  }
  ProfilerRange(const ProfilerRange&) = delete;
  ~ProfilerRange() {
    if (range_) end();
  }

 private:
  void start(PyObject* name);
  void end();

  PyObject* range_ = nullptr;
};

}  // namespace opl::python
