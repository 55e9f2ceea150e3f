#pragma once

#include "errors.h"

namespace opl::python {

void add_op_class(nb::module_& module);

// `source` is the op set's _Source, which keeps the op alive.
nb::object make_op(nb::handle source, const OplOp* op);

// Makes Op.__call__ this Python function, which Dynamo can read, while real calls still go straight to C++.
void show_call_as(nb::handle function);

}  // namespace opl::python
