#pragma once

#include "errors.h"

namespace opl::python {

void add_op_class(nb::module_& module);

// `owner` keeps the op's set alive.
nb::object make_op(nb::handle owner, const OplOp* op);

}  // namespace opl::python
