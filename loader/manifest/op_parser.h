#pragma once

#include <nlohmann/json_fwd.hpp>

#include "manifest/model.h"

namespace opl {

Op parse_op(const std::string& name, const nlohmann::json& value);

}  // namespace opl
