#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>
#include <utility>

#include "support/error.h"

namespace opl {

using Json = nlohmann::json;

// Allows comments and a byte-order mark. Duplicate keys and deep nesting are errors, of the given status.
Json parse_json(std::string_view text, OplStatus status);

// Bytes that are not UTF-8, as in some paths, are replaced: the text is for reading, and no longer names the file.
std::string json_text(const Json& value, int indent = -1);

// The library's own conversion takes any number, and cuts it to fit.
template <class Integer>
Integer json_integer(const Json& value, OplStatus status) {
  if (!value.is_number_integer() || !std::in_range<Integer>(value.get<int64_t>()))
    fail(status, json_text(value), " is not an integer in the expected range");
  return value.get<Integer>();
}

// Reads a JSON object's members, with errors that name the key.
class JsonObject {
 public:
  // Refuses keys that are not `known`.
  JsonObject(const Json& value, const Strings& known, OplStatus status);

  const Json* find(const std::string& key) const;
  const Json& required(const std::string& key) const;
  // These give an empty or zero value for a missing key.
  std::string text(const std::string& key) const;
  int64_t integer(const std::string& key) const;
  bool flag(const std::string& key) const;
  const Json::object_t& object(const std::string& key) const;
  const Json::array_t& array(const std::string& key) const;
  // A list of strings, or one string.
  Strings texts(const std::string& key) const;

  // Visits the members of the object at `key`, putting the key and the member's name in front of any error.
  template <class Visit>
  void for_each(const std::string& key, Visit visit) const {
    for (const auto& member : object(key)) {
      in_context(cat(key, ": ", member.first), [&] { visit(member.first, member.second); });
    }
  }

 private:
  const Json* typed(const std::string& key, bool (Json::*is)() const noexcept, const char* wanted) const;

  const Json& value_;
  OplStatus status_;
};

}  // namespace opl
