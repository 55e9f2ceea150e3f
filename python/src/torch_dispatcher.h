// Registers ops with torch's dispatcher through its stable C interface, so that a call runs no Python code.
#pragma once

#include "errors.h"

namespace opl::python {

void add_torch_functions(nb::module_& module);

}  // namespace opl::python
