#include "manifest/manifest.h"

#include "manifest/op_parser.h"
#include "support/error.h"
#include "support/install.h"
#include "support/json.h"
#include "support/settings.h"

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

// The built-in op sets, then those that packages have registered.
std::map<std::string, fs::path> named_op_sets() {
  std::map<std::string, fs::path> named;
  for (const fs::path file : list_folder(installed_op_sets())) {
    if (file.extension() == ".json" && file.stem().extension().empty())
      named.emplace(file.stem(), installed_op_sets() / file);
  }
  for (const std::string& item : split(setting("op_sets"), ':'))
    named.emplace(item.substr(0, item.find('=')), item.substr(item.find('=') + 1));
  return named;
}

bool is_op_set_name(const std::string& text) { return is_identifier(replace_all(text, "-", "_")); }

}  // namespace

Manifest Manifest::find(const std::string& source) {
  if (source.empty()) fail(OPL_MANIFEST_ERROR, "the op set's name or path is empty");
  const auto named = is_op_set_name(source) ? named_op_sets() : std::map<std::string, fs::path>{};
  const bool installed = named.contains(source);
  fs::path path = replace_all(fs::absolute(installed ? named.at(source) : fs::path(source)), "/./", "/");
  if (is_folder(path)) {
    path /= "manifest.json";
  } else if (is_op_set_name(source) && !installed && !is_file(path)) {
    Strings names;
    for (const auto& entry : named) names.push_back(entry.first);
    fail(OPL_MANIFEST_ERROR, "'", source, "' is neither an installed op set (looked in ", installed_op_sets(),
         " and packages' entry points) nor a file or folder in ", fs::current_path(), suggest(source, names));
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
    if (text.size() > kLargestManifest)
      fail(OPL_MANIFEST_ERROR, "larger than the limit of ", kLargestManifest >> 20, " MiB");
    root_ = std::make_shared<Json>(parse_json(text, OPL_MANIFEST_ERROR));
    // Before the keys are checked, since a later schema may have others.
    if (const auto schema = root_->find("schema"); schema != root_->end() && *schema != kSchema) {
      fail(OPL_MANIFEST_ERROR, "schema: this oploader reads schema ", kSchema, ", not ", json_text(*schema));
    }
    const JsonObject top(*root_, {"$schema", "schema", "name", "include_dirs", "ops"}, OPL_MANIFEST_ERROR);
    for (const char* key : {"schema", "name", "ops"}) top.required(key);
    name_ = top.text("name");
    if (!is_op_set_name(name_)) {
      fail(OPL_MANIFEST_ERROR, "name: '", name_, "' is not a name of letters, digits, hyphens and underscores");
    }
    for (const Json& value : top.array("include_dirs")) {
      include_dirs_.push_back(in_context("include_dirs", [&] { return parse_include_dir(value); }));
    }
    for (const auto& op : top.object("ops")) {
      if (!is_identifier(op.first))
        fail(OPL_MANIFEST_ERROR, "ops: '", op.first, "' is not a name of letters, digits and underscores");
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
