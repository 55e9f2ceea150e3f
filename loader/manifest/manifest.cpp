#include "manifest/manifest.h"

#include "manifest/op_parser.h"
#include "support/error.h"
#include "support/install.h"
#include "support/json.h"

namespace opl {
namespace {

constexpr int kSchema = 1;
constexpr size_t kLargestManifest = size_t{16} << 20;

IncludeDir parse_include_dir(const Json& value) {
  if (value.is_string()) return {value.get<std::string>(), ""};
  const JsonObject object(value, {"path", "version"}, OPL_MANIFEST_ERROR);
  object.required("path");
  return {object.text("path"), object.text("version")};
}

[[noreturn]] void no_such_op_set(const std::string& source) {
  Strings installed;
  for (const fs::path name : list_folder(installed_op_sets())) {
    if (name.extension() == ".json" && name.stem().extension().empty()) installed.push_back(name.stem());
  }
  fail(OPL_MANIFEST_ERROR, "'", source, "' is neither an installed op set (looked in ", installed_op_sets(),
       ") nor a file or folder in ", fs::current_path(), suggest(source, installed));
}

}  // namespace

Manifest Manifest::find(const std::string& source) {
  if (source.empty()) fail(OPL_MANIFEST_ERROR, "the op set's name or path is empty");
  fs::path path = is_identifier(source) ? installed_op_sets() / (source + ".json") : "";
  const bool installed = !path.empty() && is_file(path);
  if (!installed) {
    path = fs::absolute(source);
    if (is_folder(path)) {
      path /= "manifest.json";
    } else if (is_identifier(source) && !is_file(path)) {
      no_such_op_set(source);
    }
  }
  std::string text;
  try {
    text = read_file(path, kLargestManifest);
  } catch (const Error& error) {
    fail(OPL_MANIFEST_ERROR, error.what());
  }
  Manifest manifest(text, path.parent_path(), path);
  if (installed) manifest.origin_ = source;
  return manifest;
}

Manifest::Manifest(std::string_view text, fs::path folder, std::string origin)
    : folder_(std::move(folder)), file_(origin), origin_(std::move(origin)) {
  in_context(file_, [&] {
    if (text.size() > kLargestManifest) fail(OPL_MANIFEST_ERROR, "larger than the limit of ", kLargestManifest >> 20, " MiB");
    root_ = std::make_shared<Json>(parse_json(text, OPL_MANIFEST_ERROR));
    // Before the keys are checked, since a later schema may have others.
    if (const auto schema = root_->find("schema"); schema != root_->end() && *schema != kSchema) {
      fail(OPL_MANIFEST_ERROR, "schema: this oploader reads schema ", kSchema, ", not ", json_text(*schema));
    }
    const JsonObject top(*root_, {"$schema", "schema", "name", "include_dirs", "ops"}, OPL_MANIFEST_ERROR);
    for (const char* key : {"schema", "name", "ops"}) top.required(key);
    name_ = top.text("name");
    if (!is_identifier(replace_all(name_, "-", "_"))) {
      fail(OPL_MANIFEST_ERROR, "name: '", name_, "' is not a name of letters, digits, hyphens and underscores");
    }
    for (const Json& value : top.array("include_dirs")) {
      include_dirs_.push_back(in_context("include_dirs", [&] { return parse_include_dir(value); }));
    }
    for (const auto& op : top.object("ops")) {
      if (!is_identifier(op.first)) fail(OPL_MANIFEST_ERROR, "ops: '", op.first, "' is not a name of letters, digits and underscores");
      op_names_.push_back(op.first);
    }
  });
}

Op Manifest::parse_op(const std::string& name) const {
  const Json& ops = root_->at("ops");
  const auto found = ops.find(name);
  if (found == ops.end()) fail(OPL_NOT_AVAILABLE, file_, " has no op '", name, "'", suggest(name, op_names_));
  return in_context(where(name), [&] { return opl::parse_op(name, *found); });
}

std::string Manifest::where(const std::string& op) const { return cat(file_, ": op ", op); }

std::string Manifest::canonical_text() const { return json_text(*root_); }

}  // namespace opl
