#pragma once

#include <nlohmann/json_fwd.hpp>

#include "manifest/scope.h"
#include "manifest/tokens.h"

namespace opl {

enum class ExpressionUse {
  Value,
  Dimension,  // an unknown name declares a size
  Param,      // may use same()
};

// Reads as many tokens as make an expression.
Expression parse_expression(Tokens& tokens, Scope& scope, ExpressionUse use);
// A string, an integer or a bool.
Expression parse_expression(const nlohmann::json& value, Scope& scope);
// The text of a string, an integer or a bool.
std::string expression_text(const nlohmann::json& value);

// `let` and `constants` are declared and defined in two passes, so that they may use each other in any order.
std::vector<int> declare_definitions(const nlohmann::json& object, Slot::Kind kind, Scope& scope);
void parse_definitions(const nlohmann::json& object, Scope& scope);

}  // namespace opl
