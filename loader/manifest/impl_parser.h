#pragma once

#include <nlohmann/json_fwd.hpp>

#include "manifest/scope.h"

namespace opl {

Impl parse_impl(const nlohmann::json& value, Scope scope);

}  // namespace opl
