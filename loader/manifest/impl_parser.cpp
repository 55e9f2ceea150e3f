#include "manifest/impl_parser.h"

#include "manifest/declaration.h"
#include "manifest/expression_parser.h"
#include "manifest/params_parser.h"
#include "support/error.h"
#include "support/json.h"

namespace opl {
namespace {

Strings step_keys() {
  return {"when",  "source", "code",   "entry", "kind",  "binaries", "constants", "prebuild", "defines",
          "flags", "spell",  "params", "grid",  "block", "shared",   "launch",    "split"};
}

Strings impl_keys() {
  Strings keys = step_keys();
  keys.insert(keys.end(), {"backend", "targets", "optional", "let", "scratch", "steps"});
  return keys;
}

Expression optional_expression(const JsonObject& object, const std::string& key, Scope& scope) {
  const Json* value = object.find(key);
  return value ? in_context(key, [&] { return parse_expression(*value, scope); }) : Expression{};
}

std::vector<Expression> up_to_three(const Json& value, Scope& scope) {
  if (!value.is_array()) return {parse_expression(value, scope)};
  if (value.empty() || value.size() > 3) fail(OPL_MANIFEST_ERROR, "expected one to three expressions");
  std::vector<Expression> expressions;
  for (const Json& item : value) expressions.push_back(parse_expression(item, scope));
  return expressions;
}

int64_t parse_literal(const std::string& text, const Scope& scope) {
  if (const auto number = parse_integer(trim(text))) return *number;
  if (const auto literal = scope.find_literal(text)) return *literal;
  fail(OPL_MANIFEST_ERROR, "'", text, "' is not an integer, a bool, a dtype or a choice");
}

Prebuild parse_prebuild(const std::string& name, const Json& values, Scope& scope) {
  Prebuild prebuild{parse_expression(name, scope).bare_slot(), {}};
  if (prebuild.slot < 0) fail(OPL_MANIFEST_ERROR, "expected a constant, a size, an argument or a device fact");
  for (const Json& item : values.is_array() ? values : Json::array({values})) {
    const std::string text = expression_text(item);
    const size_t dots = text.find("..");
    const int64_t first = parse_literal(text.substr(0, dots), scope);
    const int64_t last = dots == std::string::npos ? first : parse_literal(text.substr(dots + 2), scope);
    if (last < first) fail(OPL_MANIFEST_ERROR, "the range '", text, "' is empty");
    prebuild.ranges.emplace_back(first, last);
  }
  if (prebuild.ranges.empty()) fail(OPL_MANIFEST_ERROR, "the list is empty");
  return prebuild;
}

// Such text goes into generated source, where a line break would let it become a directive.
std::string one_line(std::string text) {
  if (text.find_first_of("\r\n") != std::string::npos || text.ends_with('\\')) {
    fail(OPL_MANIFEST_ERROR, "it must be a single line, with no backslash at its end");
  }
  return text;
}

void parse_spelling(const std::string& name, const Json& spellings, Step& step, const Scope& scope) {
  const int slot = scope.find_slot(name);
  const Slot::Kind kind = slot < 0 ? Slot::Kind::Size : scope.op().slots[slot].kind;
  if (kind != Slot::Kind::Type && kind != Slot::Kind::Constant)
    fail(OPL_MANIFEST_ERROR, "not a type variable or a constant");
  if (!spellings.is_object()) fail(OPL_MANIFEST_ERROR, "expected an object that maps values to C++ text");
  for (const auto& member : spellings.items()) {
    const int64_t value = kind == Slot::Kind::Type ? parse_dtype(member.key()).id : parse_literal(member.key(), scope);
    step.spellings[slot][value] = one_line(expression_text(member.value()));
  }
}

SourceName parse_source_name(const JsonObject& object) {
  SourceName name{object.text("source"), std::nullopt};
  if (const Json* code = object.find("code"))
    name.code = code->is_array() ? join(object.texts("code"), "\n") : object.text("code");
  return name;
}

void parse_code(const JsonObject& object, Step& step, const Scope& scope) {
  step.kind = object.find("kind") ? lower(object.text("kind")) : "kernel";
  step.source = parse_source_name(object);
  object.for_each("binaries", [&](const std::string& target, const Json& path) {
    if (!path.is_string()) fail(OPL_MANIFEST_ERROR, "expected a file's path");
    step.binaries[lower(target)] = path.get<std::string>();
  });
  if (int{!step.source.file.empty()} + int{step.source.code.has_value()} + int{!step.binaries.empty()} > 1) {
    fail(OPL_MANIFEST_ERROR, "give only one of source, code and binaries");
  }
  object.required("entry");
  step.entry = in_context("entry", [&] { return one_line(object.text("entry")); });
  step.flags = object.texts("flags");
  object.for_each("defines", [&](const std::string& name, const Json& value) {
    if (!is_identifier(name)) fail(OPL_MANIFEST_ERROR, "not a macro's name");
    step.defines[name] = value.is_number_float() ? json_text(value) : one_line(expression_text(value));
  });
  object.for_each(
      "spell", [&](const std::string& name, const Json& spellings) { parse_spelling(name, spellings, step, scope); });
}

void parse_geometry(const JsonObject& object, Step& step, Scope& scope) {
  if (const Json* grid = object.find("grid")) step.grid = in_context("grid", [&] { return up_to_three(*grid, scope); });
  if (const Json* block = object.find("block"))
    step.block = in_context("block", [&] { return up_to_three(*block, scope); });
  step.shared = optional_expression(object, "shared", scope);
  step.split = optional_expression(object, "split", scope);
  object.for_each("launch", [&](const std::string& name, const Json& value) {
    LaunchKey key{name, value.is_string() ? value.get<std::string>() : "", {}};
    const bool only_a_word = is_identifier(key.word) && scope.find_slot(key.word) < 0 && !scope.find_literal(key.word);
    if (!only_a_word) key.values = up_to_three(value, scope);
    step.launch.push_back(std::move(key));
  });
}

// A step has its own keys and, where it lacks them, the impl's. Objects are joined member by member.
Json with_inherited_keys(Json step, const Json& impl) {
  const bool has_code = step.contains("source") || step.contains("code") || step.contains("binaries");
  for (const std::string& key : step_keys()) {
    const bool is_code = key == "source" || key == "code" || key == "binaries";
    if (!impl.contains(key) || key == "when" || key == "constants" || (is_code && has_code)) continue;
    if (!step.contains(key)) {
      step[key] = impl[key];
    } else if (step[key].is_object() && impl[key].is_object()) {
      for (const auto& member : impl[key].items()) step[key].emplace(member.key(), member.value());
    }
  }
  return step;
}

Step parse_step(const Json& own, const Json& impl, const std::vector<int>& shared_constants, Scope scope) {
  const JsonObject checked(own, step_keys(), OPL_MANIFEST_ERROR);
  const Json whole = with_inherited_keys(own, impl);
  const JsonObject object(whole, step_keys(), OPL_MANIFEST_ERROR);
  Step step;
  step.number = scope.op().step_count++;
  if (step.number == kMostSteps)
    fail(OPL_MANIFEST_ERROR, "the op has more than the limit of ", kMostSteps, " impls and steps");
  const Json constants = object.object("constants");
  in_context("constants", [&] {
    step.constants = declare_definitions(constants, Slot::Kind::Constant, scope);
    parse_definitions(constants, scope);
  });
  step.constants.insert(step.constants.begin(), shared_constants.begin(), shared_constants.end());
  step.when = optional_expression(object, "when", scope);
  parse_code(object, step, scope);
  parse_geometry(object, step, scope);
  object.for_each("prebuild", [&](const std::string& name, const Json& values) {
    step.prebuild.push_back(parse_prebuild(name, values, scope));
  });
  const Json& params = object.required("params");
  in_context("params", [&] { parse_params(params, step, scope); });
  return step;
}

// The impl's `let`, and each of its integer defines that means the same in every step and hides no other name.
Json named_expressions(const JsonObject& impl, const Scope& scope) {
  Json let = impl.object("let");
  for (const auto& [name, value] : impl.object("defines")) {
    bool free = value.is_number_integer() && scope.is_free(name) && !impl.object("constants").contains(name);
    for (const Json& step : impl.array("steps")) {
      for (const char* key : {"defines", "constants"}) free = free && !(step.contains(key) && step[key].contains(name));
    }
    for (const std::string& scratch : impl.texts("scratch"))
      free = free && trim(scratch.substr(0, scratch.find(':'))) != name;
    if (free) let.emplace(name, value);
  }
  return let;
}

// Gives every target its backend, which an impl of one backend may leave out.
std::string qualified_target(const std::string& target, const Strings& backends) {
  for (const std::string& backend : backends) {
    if (target.starts_with(backend + ":")) return target;
  }
  if (backends.size() == 1) return cat(backends[0], ':', target);
  fail(OPL_MANIFEST_ERROR, "the target '", target, "' must start with one of the impl's backends, as in '", backends[0],
       ":'");
}

}  // namespace

void add_code_files(const Json& impl, Manifest::CodeFiles& files) {
  const JsonObject object(impl, impl_keys(), OPL_MANIFEST_ERROR);
  if (object.find("source") || object.find("code")) files.sources.insert(parse_source_name(object));
  for (const auto& [target, path] : object.object("binaries")) {
    if (path.is_string()) files.binaries.insert(path.get<std::string>());
  }
  for (const Json& step : object.array("steps")) add_code_files(step, files);
}

Impl parse_impl(const Json& value, Scope scope) {
  const JsonObject object(value, impl_keys(), OPL_MANIFEST_ERROR);
  Impl impl;
  for (const std::string& backend : object.texts("backend")) {
    if (!is_identifier(backend)) fail(OPL_MANIFEST_ERROR, "backend: '", backend, "' is not a backend's name");
    impl.backends.push_back(lower(backend));
  }
  if (impl.backends.empty()) fail(OPL_MANIFEST_ERROR, "the key 'backend' is missing");
  for (const std::string& target : object.texts("targets"))
    impl.targets.push_back(qualified_target(lower(target), impl.backends));
  impl.optional = object.flag("optional");

  const Json let = named_expressions(object, scope);
  const Json constants = object.object("constants");
  in_context("let", [&] { declare_definitions(let, Slot::Kind::Let, scope); });
  const std::vector<int> constant_slots =
      in_context("constants", [&] { return declare_definitions(constants, Slot::Kind::Constant, scope); });
  in_context("let", [&] { parse_definitions(let, scope); });
  in_context("constants", [&] { parse_definitions(constants, scope); });
  impl.when = optional_expression(object, "when", scope);

  for (const std::string& declaration : object.texts("scratch")) {
    in_context("scratch", [&] {
      impl.scratch.push_back(declare_argument(declaration, Argument::Role::Scratch, scope));
      parse_dimensions(impl.scratch.back(), scope);
    });
  }
  for (const Json& step : object.array("steps")) {
    in_context(cat("step ", impl.steps.size() + 1),
               [&] { impl.steps.push_back(parse_step(step, value, constant_slots, scope)); });
  }
  if (impl.steps.empty()) impl.steps.push_back(parse_step(Json::object(), value, constant_slots, scope));
  for (Step& step : impl.steps) {
    std::map<std::string, fs::path> binaries;
    for (const auto& [target, path] : step.binaries) binaries[qualified_target(target, impl.backends)] = path;
    step.binaries = std::move(binaries);
  }
  return impl;
}

}  // namespace opl
