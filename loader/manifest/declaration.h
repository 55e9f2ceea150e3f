#pragma once

#include "manifest/scope.h"

namespace opl {

// Declares an argument from text such as "mut x: T[*rows, n]", and returns its position. A tensor's dimensions are
// left for parse_dimensions(), since they may use arguments that are declared later.
int declare_argument(const std::string& declaration, Argument::Role role, Scope& scope);
void parse_dimensions(int argument, Scope& scope);

DType parse_dtype(const std::string& name, const Strings& alternatives = {});

}  // namespace opl
