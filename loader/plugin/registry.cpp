#include "plugin/registry.h"

#include <set>

#include "support/install.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/state_lock.h"

namespace opl {
namespace {

constexpr std::string_view kPrefix = "liboploader_";
constexpr std::string_view kSuffix = ".so";

Strings names_on_disk() {
  std::set<std::string> names;
  for (const fs::path& folder : PluginRegistry::folders()) {
    for (const std::string& file : list_folder(folder, kPrefix)) {
      if (file.ends_with(kSuffix))
        names.insert(file.substr(kPrefix.size(), file.size() - kPrefix.size() - kSuffix.size()));
    }
  }
  return {names.begin(), names.end()};
}

std::string why_missing(const PluginRegistry::Found& found) {
  if (!found.passed_over.empty())
    return cat("the ", found.name, " plugin cannot be used: ", join(found.passed_over, "; "));
  return cat("there is no ", kPrefix, found.name, kSuffix, " in ", join(PluginRegistry::folders()),
             " (OPLOADER_PLUGIN_PATH adds folders)");
}

}  // namespace

std::vector<fs::path> PluginRegistry::folders() {
  std::vector<fs::path> folders = path_setting("plugin_path");
  folders.push_back(installed_plugins());
  return folders;
}

PluginRegistry::Found PluginRegistry::find(const std::string& name) {
  const StateLock lock;
  if (const auto open = open_.find(name); open != open_.end()) return open->second;
  Found found{name, nullptr, {}};
  for (const fs::path& folder : folders()) {
    const fs::path path = folder / cat(kPrefix, name, kSuffix);
    if (!is_identifier(name) || !is_file(path)) continue;
    try {
      auto plugin = std::make_unique<Plugin>(path);
      if (plugin->name() != name) fail(OPL_NOT_AVAILABLE, path, " calls itself '", plugin->name(), "'");
      found.plugin = plugins_.emplace_back(std::move(plugin)).get();
      return open_[name] = found;
    } catch (const Error& error) {
      found.passed_over.emplace_back(error.what());
      warn_once(path, cat("passing over a plugin: ", error.what()));
    }
  }
  return found;
}

std::vector<PluginRegistry::Found> PluginRegistry::all() {
  std::vector<Found> all;
  for (const std::string& name : names_on_disk()) all.push_back(find(name));
  return all;
}

std::vector<Device> PluginRegistry::devices() {
  std::vector<Device> devices;
  for (const Found& found : all()) {
    try {
      const std::vector<Device> own = found.plugin ? found.plugin->devices() : std::vector<Device>{};
      devices.insert(devices.end(), own.begin(), own.end());
    } catch (const Error& error) {
      log(error.status() == OPL_DEVICE_ERROR ? OPL_LOG_WARNING : OPL_LOG_DEBUG,
          cat(found.name, " has no devices: ", error.what()));
    }
  }
  return devices;
}

const Plugin& PluginRegistry::get(const std::string& name) {
  const Found found = find(name);
  if (found.plugin) return *found.plugin;
  fail(OPL_NOT_AVAILABLE, why_missing(found), found.passed_over.empty() ? suggest(name, names_on_disk()) : "");
}

Target PluginRegistry::target(const std::string& text) {
  const size_t colon = text.find(':');
  if (colon == std::string::npos) {
    fail(OPL_ARGUMENT_ERROR, "the target '", text, "' must start with a backend (", join(names_on_disk()),
         ") and a colon");
  }
  return get(lower(text.substr(0, colon))).target(text.substr(colon + 1));
}

Strings PluginRegistry::open_names() const {
  const StateLock lock;
  Strings names;
  for (const auto& entry : open_) names.push_back(entry.first);
  return names;
}

const Plugin& PluginRegistry::for_tensors(int32_t device_type, std::string_view backend, const Strings& likely) {
  if (backend.empty()) return owner(device_type, likely);
  const Plugin& plugin = *in_context("these tensors need another plugin, or backend= to name theirs",
                                     [&] { return &get(lower(backend)); });
  if (std::string reason; plugin.claim(device_type, reason) == OPL_CLAIM_NO) {
    fail(OPL_ARGUMENT_ERROR, "the ", plugin.name(), " backend cannot take tensors of DLPack device type ", device_type,
         ": ", reason);
  }
  return plugin;
}

const Plugin& PluginRegistry::owner(int32_t device_type, const Strings& likely) {
  std::string reason;
  for (const std::string& name : likely) {
    const Plugin* plugin = find(name).plugin;
    if (plugin && plugin->claim(device_type, reason) == OPL_CLAIM_YES) return *plugin;
  }
  Strings maybe;
  std::map<std::string, std::string> refusals;
  Strings names = names_on_disk();
  names.insert(names.end(), likely.begin(), likely.end());
  for (const std::string& name : std::set(names.begin(), names.end())) {
    const Found found = find(name);
    const OplClaim claim = found.plugin ? found.plugin->claim(device_type, reason) : OPL_CLAIM_NO;
    if (claim == OPL_CLAIM_YES) return *found.plugin;
    if (claim == OPL_CLAIM_MAYBE) maybe.push_back(name);
    refusals[name] = found.plugin ? reason : why_missing(found);
  }
  if (maybe.size() == 1) return get(maybe[0]);
  if (!maybe.empty()) {
    fail(OPL_ARGUMENT_ERROR, "DLPack device type ", device_type, " could belong to ", join(maybe, " or "),
         "; say which with backend=");
  }
  std::string lines;
  for (const auto& [name, why] : refusals) lines += cat("\n  ", name, ": ", why);
  fail(OPL_NOT_AVAILABLE, "no plugin takes tensors of DLPack device type ", device_type, lines);
}

}  // namespace opl
