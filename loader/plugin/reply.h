#pragma once

#include <string>
#include <utility>
#include <vector>

#include "oploader/plugin.h"
#include "support/error.h"

namespace opl {

// Collects the fields that a plugin replies. Allocates nothing until one arrives.
class Reply : public OplReply {
 public:
  Reply()
      : OplReply{[](OplReply* reply, const char* field, const char* data, size_t size) {
          static_cast<Reply*>(reply)->fields.emplace_back(field, std::string(data, size));
        }} {}

  Strings all(std::string_view field) const {
    Strings values;
    for (const auto& [name, value] : fields) {
      if (name == field) values.push_back(value);
    }
    return values;
  }
  std::string get(std::string_view field) const { return join(all(field), "\n"); }

  void check(OplStatus status) const {
    if (status != OPL_OK) [[unlikely]]
      fail(status, get("error"));
  }

  std::vector<std::pair<std::string, std::string>> fields;
};

}  // namespace opl
