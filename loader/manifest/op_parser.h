#pragma once

#include <nlohmann/json_fwd.hpp>

#include "manifest/model.h"

namespace opl {

Op parse_op(const std::string& name, const nlohmann::json& value);

// The one size that a dimension can be solved for when the `known` slots are, or -1.
int solvable_size(const Op& op, const Expression& dimension, const SlotSet& known);

}  // namespace opl
