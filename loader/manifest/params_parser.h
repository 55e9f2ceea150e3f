#pragma once

#include <nlohmann/json_fwd.hpp>

#include "manifest/scope.h"

namespace opl {

// Fills the step's params and, from them, the strides that it takes. Its `split` must be parsed first.
void parse_params(const nlohmann::json& list, Step& step, Scope& scope);

// Once the whole op is parsed: sets `only_in_params` and `varies`.
void mark_integers_in_params(Op& op);

}  // namespace opl
