#pragma once

#include "errors.h"

namespace opl::python {

// oploader._core.Memory: a tensor in a plugin's own memory, which any framework can take over through DLPack.
void add_memory_class(nb::module_& module);
bool is_memory(nb::handle object);

}  // namespace opl::python
