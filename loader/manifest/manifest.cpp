#include "manifest/manifest.h"

#include <fcntl.h>
#include <unistd.h>

#include "manifest/impl_parser.h"
#include "manifest/op_parser.h"
#include "support/error.h"
#include "support/hash.h"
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
  Strings items;
  for (const std::string& piece : split(setting("op_sets"), ':')) {
    if (piece.find('=') != std::string::npos || items.empty()) {
      items.push_back(piece);
    } else {
      items.back() += ':' + piece;
    }
  }
  for (const std::string& item : items) named.emplace(item.substr(0, item.find('=')), item.substr(item.find('=') + 1));
  return named;
}

bool is_op_set_name(const std::string& text) { return is_identifier(replace_all(text, "-", "_")); }

// Python imports packages from zip files, and gives their data paths that lead into one.
void refuse_path_into_zip(fs::path path) {
  while (path.has_relative_path() && !is_file(path)) path = path.parent_path();
  const File file(path, O_RDONLY);
  std::string start(4, 0);
  if (!file || ::read(file.descriptor(), start.data(), start.size()) < 0 || start != "PK\3\4") return;
  fail(OPL_MANIFEST_ERROR, path, " is a zip file, in which no compiler can read an op set; unpack or install it");
}

}  // namespace

Manifest Manifest::find(const std::string& source) {
  if (source.empty()) fail(OPL_MANIFEST_ERROR, "the op set's name or path is empty");
  const auto named = is_op_set_name(source) ? named_op_sets() : std::map<std::string, fs::path>{};
  const bool installed = named.contains(source);
  fs::path path = replace_all(user_path(installed ? named.at(source).native() : source), "/./", "/");
  if (is_folder(path)) {
    path /= "manifest.json";
  } else if (is_op_set_name(source) && !installed && !is_file(path)) {
    Strings names;
    for (const auto& entry : named) names.push_back(entry.first);
    fail(OPL_MANIFEST_ERROR, "'", source, "' is neither an installed op set (looked in ", installed_op_sets(),
         " and packages' entry points) nor a file or folder in ", fs::current_path(), suggest(source, names));
  }
  const int64_t read_at = now_coarsely();
  const Stamp stamp = Stamp::of(path.c_str());
  try {
    const std::string text = read_file(path, kLargestManifest);
    Manifest manifest(text, path.parent_path(), path);
    if (installed) manifest.origin_ = source;
    manifest.bundle_ = manifest.folder_ / "bundle";
    manifest.read_at_ = read_at;
    manifest.file_stamp_ = stamp;
    manifest.file_digest_ = digest(text);
    return manifest;
  } catch (const Error& error) {
    refuse_path_into_zip(path);
    fail(OPL_MANIFEST_ERROR, error.what());
  }
}

Manifest Manifest::from_text(std::string_view text, fs::path folder, fs::path bundle) {
  Manifest manifest(text, std::move(folder), "<manifest>");
  manifest.bundle_ = std::move(bundle);
  return manifest;
}

Manifest::Manifest(std::string_view text, fs::path folder, std::string file)
    : folder_(std::move(folder)), file_(file), origin_(std::move(file)) {
  in_context(file_, [&] {
    if (text.size() > kLargestManifest)
      fail(OPL_MANIFEST_ERROR, "larger than the limit of ", kLargestManifest >> 20, " MiB");
    root_ = std::make_shared<Json>(parse_json(text, OPL_MANIFEST_ERROR));
    // Before the keys are checked, since a later schema may have others.
    if (const auto schema = root_->find("schema"); schema != root_->end() && *schema != kSchema) {
      fail(OPL_MANIFEST_ERROR, "schema: this oploader reads schema ", kSchema, ", not ", json_text(*schema));
    }
    const JsonObject top(*root_, {"$schema", "schema", "name", "include_dirs", "private_variables", "ops"},
                         OPL_MANIFEST_ERROR);
    for (const char* key : {"schema", "name", "ops"}) top.required(key);
    name_ = top.text("name");
    if (!is_op_set_name(name_)) {
      fail(OPL_MANIFEST_ERROR, "name: '", name_, "' is not a name of letters, digits, hyphens and underscores");
    }
    for (const Json& value : top.array("include_dirs")) {
      include_dirs_.push_back(in_context("include_dirs", [&] { return parse_include_dir(value); }));
    }
    private_variables_ = top.texts("private_variables");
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

Manifest::CodeFiles Manifest::code_files() const {
  CodeFiles files;
  for (const Json& op : root_->at("ops")) {
    const auto impls = op.find("impls");
    if (impls == op.end()) continue;
    // What is wrong with an impl is told when its op is parsed.
    for (const Json& impl : *impls) catch_status([&] { add_code_files(impl, files); }, [](const char*) {});
  }
  return files;
}

bool Manifest::was_replaced() const {
  if (!has_file() || (file_stamp_.was_settled_at(read_at_) && Stamp::of(file_.c_str()) == file_stamp_)) return false;
  return digest(try_read_file(file_).value_or("")) != file_digest_;
}

std::string Manifest::where(const std::string& op) const { return cat(file_, ": op ", op); }

std::string Manifest::canonical_text() const { return json_text(*root_); }

}  // namespace opl
