// Decides, once for each op, where its types and sizes come from. Calls and tracers only go down the lists.
#pragma once

#include "manifest/model.h"

namespace opl {

// Fails unless a call that passes every tensor determines them all.
void list_value_sources(Op& op);

}  // namespace opl
