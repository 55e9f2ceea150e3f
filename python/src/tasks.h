#pragma once

#include "errors.h"

namespace opl::python {

// `progress` and `reference` may be None. Takes and returns JSON.
nb::str run_task(const char* task, OplOpSet* set, const char* options, nb::handle progress, nb::handle reference);

}  // namespace opl::python
