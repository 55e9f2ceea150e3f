#include "support/json.h"

#include <algorithm>

#include "support/error.h"

namespace opl {
namespace {

constexpr size_t kDeepestNesting = 32;

// The library's own builder keeps the last of two equal keys, and its callback variant takes quadratic time.
class StrictBuilder final : public nlohmann::json_sax<Json> {
 public:
  StrictBuilder(Json& root, OplStatus status) : next_(&root), status_(status) {}

  bool null() override { return place(nullptr) != nullptr; }
  bool boolean(bool value) override { return place(value) != nullptr; }
  bool number_integer(int64_t value) override { return place(value) != nullptr; }
  bool number_unsigned(uint64_t value) override {
    return place(value > INT64_MAX ? Json(static_cast<double>(value)) : Json(value)) != nullptr;
  }
  bool number_float(double value, const std::string& /*text*/) override { return place(value) != nullptr; }
  bool string(std::string& value) override {
    if (value.find('\0') != std::string::npos) fail(status_, "a string holds a NUL character");
    return place(value) != nullptr;
  }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return enter(Json::value_t::object); }
  bool start_array(size_t /*size*/) override { return enter(Json::value_t::array); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(std::string& name) override {
    const auto [member, added] = open_.back()->get_ref<Json::object_t&>().emplace(name, nullptr);
    if (!added) fail(status_, "the key '", name, "' appears twice in one object");
    next_ = &member->second;
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view message = error.what();
    if (message.find("surrogate") != message.npos || message.find("ill-formed UTF-8") != message.npos)
      fail(status_, "some text or path is not UTF-8: ", message.substr(message.find("] ") + 2, 300));
    fail(status_, "not valid JSON: ", message.substr(message.find("] ") + 2, 300));
  }

 private:
  Json* place(Json value) {
    if (!open_.empty() && open_.back()->is_array()) return &open_.back()->emplace_back(std::move(value));
    *next_ = std::move(value);
    return next_;
  }
  bool enter(Json::value_t type) {
    if (open_.size() == kDeepestNesting) fail(status_, "nested deeper than the limit of ", kDeepestNesting, " levels");
    open_.push_back(place(type));
    return true;
  }
  bool leave() {
    open_.pop_back();
    return true;
  }

  std::vector<Json*> open_;
  Json* next_;
  OplStatus status_;
};

}  // namespace

Json parse_json(std::string_view text, OplStatus status) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) fail(status, "it is UTF-16; save it as UTF-8");
  Json root;
  StrictBuilder builder(root, status);
  Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  return root;
}

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

JsonObject::JsonObject(const Json& value, const Strings& known, OplStatus status) : value_(value), status_(status) {
  if (!value.is_object()) fail(status, "expected an object, not ", value.type_name());
  for (const auto& member : value.get_ref<const Json::object_t&>()) {
    if (std::find(known.begin(), known.end(), member.first) == known.end()) {
      fail(status, "unknown key '", member.first, "'", suggest(member.first, known));
    }
  }
}

const Json* JsonObject::find(const std::string& key) const {
  const auto found = value_.find(key);
  return found == value_.end() ? nullptr : &*found;
}

const Json& JsonObject::required(const std::string& key) const {
  const Json* member = find(key);
  if (!member) fail(status_, "the key '", key, "' is missing");
  return *member;
}

const Json* JsonObject::typed(const std::string& key, bool (Json::*is)() const noexcept, const char* wanted) const {
  const Json* member = find(key);
  if (member && !(member->*is)()) fail(status_, key, ": expected ", wanted, ", not ", member->type_name());
  return member;
}

std::string JsonObject::text(const std::string& key) const {
  const Json* member = typed(key, &Json::is_string, "a string");
  return member ? member->get<std::string>() : "";
}

int64_t JsonObject::integer(const std::string& key) const {
  const Json* member = typed(key, &Json::is_number_integer, "an integer");
  return member ? member->get<int64_t>() : 0;
}

bool JsonObject::flag(const std::string& key) const {
  const Json* member = typed(key, &Json::is_boolean, "true or false");
  return member && member->get<bool>();
}

const Json::object_t& JsonObject::object(const std::string& key) const {
  static const auto* const none = new Json::object_t;
  const Json* member = typed(key, &Json::is_object, "an object");
  return member ? member->get_ref<const Json::object_t&>() : *none;
}

const Json::array_t& JsonObject::array(const std::string& key) const {
  static const auto* const none = new Json::array_t;
  const Json* member = typed(key, &Json::is_array, "a list");
  return member ? member->get_ref<const Json::array_t&>() : *none;
}

Strings JsonObject::texts(const std::string& key) const {
  if (const Json* member = find(key); member && member->is_string()) return {member->get<std::string>()};
  Strings texts;
  for (const Json& item : array(key)) {
    if (!item.is_string()) fail(status_, key, ": expected strings, not ", item.type_name());
    texts.push_back(item.get<std::string>());
  }
  return texts;
}

}  // namespace opl
