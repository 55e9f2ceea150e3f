#pragma once

#include <nlohmann/json_fwd.hpp>

#include "manifest/manifest.h"
#include "manifest/scope.h"

namespace opl {

Impl parse_impl(const nlohmann::json& value, Scope scope);

void add_code_files(const nlohmann::json& impl, Manifest::CodeFiles& files);

}  // namespace opl
