#pragma once

#include "manifest/model.h"
#include "support/json.h"

namespace opl {

// An op as data, for frameworks that need its schema and must work out its outputs' shapes themselves.
Json op_json(const Op& op);

}  // namespace opl
