// What torch's own ops check and do, and its DLPack table does not.
#pragma once

#include "frameworks.h"

namespace opl::python {

// Refuses a tensor whose memory does not hold its values, or that autograd would expect to follow. Returns whether it
// has a version counter.
bool check_torch_tensor(PyObject* tensor);

// What the exchange table does, less the two thirds of its time that go on pybind11. False if the table must be asked.
bool describe_torch_tensor(PyObject* object, OplTensor& tensor);

// Tells autograd that the tensor was written.
void bump_torch_version(PyObject* tensor);

}  // namespace opl::python
