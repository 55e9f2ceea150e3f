#pragma once

#include "support/json.h"
#include "variant/variant.h"

namespace opl {

// The members by which artifacts and records name a variant.
inline Json variant_json(const VariantName& name) {
  return {{"opset", name.op_set}, {"op", name.op}, {"entry", name.entry}, {"values", name.values}};
}

// Throws Json::exception if one is missing or of the wrong type.
inline VariantName variant_from_json(const Json& object) {
  return {object.at("opset").get<std::string>(), object.at("op").get<std::string>(),
          object.at("entry").get<std::string>(), object.at("values").get<std::map<std::string, std::string>>()};
}

}  // namespace opl
