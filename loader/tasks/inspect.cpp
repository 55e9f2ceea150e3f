#include <set>

#include "build/parallel.h"
#include "dispatch/load.h"
#include "support/settings.h"
#include "support/state_lock.h"
#include "tasks/task.h"
#include "tasks/wanted.h"

namespace opl {
namespace {

constexpr int kReportFormat = 1;

Json device_json(const Device& device) {
  const OplFacts& facts = device.target.facts;
  return {{"backend", device.target.plugin->name()},
          {"ordinal", device.ordinal},
          {"name", device.name},
          {"target", device.target.text()},
          {"units", facts.units},
          {"warp", facts.warp},
          {"shared", facts.shared}};
}

Json toolchains_json(const Plugin& plugin, const std::string& target, bool needed, Strings& problems) {
  Json toolchains = Json::array();
  for (const OplKind& kind : plugin.kinds()) {
    if ((kind.flags & OPL_KIND_LIBRARY_OP) != 0) continue;
    Json entry{{"kind", kind.name}, {"path", nullptr}, {"id", nullptr}, {"error", nullptr}};
    try {
      const Toolchain toolchain = plugin.toolchain(kind.name, target);
      entry.update({{"path", toolchain.path}, {"id", toolchain.id}});
    } catch (const Error& error) {
      entry["error"] = error.what();
      if (needed && toolchains.empty()) problems.push_back(cat(plugin.name(), " cannot compile: ", error.what()));
    }
    toolchains.push_back(entry);
  }
  return toolchains;
}

Json plugin_json(const PluginRegistry::Found& found, const std::vector<Target>& targets, Strings& problems) {
  for (const std::string& reason : found.passed_over) problems.push_back("a plugin was passed over: " + reason);
  Json entry{{"name", found.name},         {"passed_over", found.passed_over}, {"path", nullptr},
             {"evidence", nullptr},        {"devices", Json::array()},         {"no_devices", nullptr},
             {"toolchains", Json::array()}};
  if (!found.plugin) return entry;
  entry.update({{"path", found.plugin->path().native()}, {"evidence", found.plugin->evidence()}});
  try {
    for (const Device& device : found.plugin->devices()) entry["devices"].push_back(device_json(device));
  } catch (const Error& error) {
    entry["no_devices"] = error.what();
    if (error.status() == OPL_DEVICE_ERROR) problems.push_back(cat(found.name, ": ", error.what()));
  }
  const auto own =
      std::find_if(targets.begin(), targets.end(), [&](const Target& target) { return target.plugin == found.plugin; });
  entry["toolchains"] = toolchains_json(*found.plugin, own == targets.end() ? "" : own->name,
                                        own != targets.end() && jit_enabled(), problems);
  return entry;
}

Json cache_json() {
  const std::optional<Cache> cache = Cache::from_settings();
  const Cache::Usage usage = cache ? cache->usage() : Cache::Usage{};
  return {{"folder", cache ? Json(cache->folder().native()) : Json()},
          {"entries", usage.entries},
          {"bytes", usage.bytes},
          {"limit", cache_max_size()}};
}

// In order from best to worst; an op has the status of its worst variant.
constexpr const char* kStatuses[] = {"precompiled", "cached", "compilable", "unavailable"};

int status_of(Origin origin) {
  return origin <= Origin::Bundle ? 0 : origin == Origin::Cache ? 1 : origin == Origin::Compilable ? 2 : 3;
}

Json op_on_target_json(const Task& task, const LiveOp& op, const Target& target, Resolver& resolver,
                       Strings& problems) {
  const WantedList list = prebuild_variants(op, target);
  std::vector<Resolution> found(list.items.size());
  run_parallel(
      found.size(), default_jobs(),
      [&](size_t i, const Poll&) {
        found[i] = dry_run(resolver, op.set().recipe(list.items[i].variant), target, list.items[i].build);
      },
      [](size_t) {}, poll_for_interrupt(task.caller));

  Json entry{{"target", target.text()}, {"reason", nullptr}, {"uncovered", list.gaps}};
  int counts[std::size(kStatuses)] = {};
  int worst = -1;
  std::set<std::string> changes;
  for (size_t i = 0; i < found.size(); ++i) {
    const int status = status_of(found[i].origin);
    if (found[i].origin == Origin::Unavailable && list.items[i].optional) continue;
    ++counts[status];
    if (!found[i].has_code()) changes.insert(found[i].changes.begin(), found[i].changes.end());
    if (status > worst && !found[i].has_code()) entry["reason"] = list.items[i].variant.label() + found[i].trace_text();
    worst = std::max(worst, status);
  }
  for (size_t i = 0; i < std::size(kStatuses); ++i) entry["variants"][kStatuses[i]] = counts[i];
  // Variants that only a call can name are compiled then, if they can be.
  if (list.implemented && (worst < 0 || !list.gaps.empty())) {
    const bool compiles = !list.gaps.empty() && resolver.can_compile(op, target);
    if (worst < 0 && !compiles) entry["reason"] = list.gaps.empty() ? "no impl has code" : join(list.gaps, "; ");
    worst = std::max(worst, compiles ? 2 : worst < 0 ? 3 : worst);
  }
  entry["status"] = list.implemented ? kStatuses[worst] : "no impl";
  entry["changed"] = changes;
  const std::string subject = cat(op.model().name, " on ", target.text());
  if (worst == 3) problems.push_back(cat(subject, " is unavailable: ", entry["reason"].get<std::string>()));
  if (worst == 2 && !changes.empty()) problems.push_back(cat(subject, " will be rebuilt; changed: ", join(changes)));
  return entry;
}

Json op_set_json(const Task& task, const std::vector<Target>& targets, Strings& problems) {
  OpSet& set = *task.set;
  Resolver resolver(set, Resolver::Purpose::Run);
  Json report{{"name", set.manifest().name()},
              {"folder", set.manifest().folder().native()},
              {"bundles", Json::array()},
              {"ops", Json::array()}};
  for (const fs::path& folder : resolver.bundles)
    report["bundles"].push_back({{"folder", folder.native()}, {"exists", is_folder(folder)}});
  for (const fs::path& folder : path_setting("bundle_path")) {
    if (!is_folder(folder)) problems.push_back(cat("OPLOADER_BUNDLE_PATH names ", folder, ", which is not a folder"));
  }
  for (const std::string& name : set.manifest().op_names()) {
    Json entry{{"name", name}, {"error", nullptr}, {"targets", Json::array()}};
    try {
      const LiveOp& op = set.op(name);
      for (const Target& target : targets)
        entry["targets"].push_back(op_on_target_json(task, op, target, resolver, problems));
      check_whole_op(op);
    } catch (const Error& error) {
      entry["error"] = error.what();
      problems.emplace_back(error.what());
    }
    report["ops"].push_back(entry);
  }
  return report;
}

}  // namespace

Json inspect_task(const Task& task) {
  const std::vector<Target> targets = chosen_targets(task.options({"targets"}).texts("targets"));
  Strings problems;
  Json report{{"format", kReportFormat}, {"version", OPL_VERSION}, {"jit", jit_enabled()}, {"cache", cache_json()}};
  for (const char* list : {"plugins", "plugin_folders", "targets"}) report[list] = Json::array();
  for (const fs::path& folder : PluginRegistry::folders()) report["plugin_folders"].push_back(folder.native());
  for (const Target& target : targets) report["targets"].push_back(target.text());
  for (const PluginRegistry::Found& found : Runtime::get().plugins.all())
    report["plugins"].push_back(plugin_json(found, targets, problems));
  if (report["plugins"].empty()) problems.push_back("there are no plugins in " + join(PluginRegistry::folders()));
  report["opset"] = task.set ? op_set_json(task, targets, problems) : Json();
  report["problems"] = problems;
  return report;
}

Json devices_task(const Task& /*task*/) {
  Json devices = Json::array();
  for (const Device& device : Runtime::get().plugins.devices()) devices.push_back(device_json(device));
  return {{"devices", devices}};
}

Json stats_task(const Task& /*task*/) {
  const Runtime& runtime = Runtime::get();
  Json loaded = Json::array();
  const StateLock lock;
  for (const auto& [identity, kernel] : runtime.kernels) {
    loaded.push_back({{"op", kernel.op},
                      {"variant", kernel.label},
                      {"target", kernel.target},
                      {"origin", kernel.origin},
                      {"path", kernel.path.native()}});
  }
  std::sort(loaded.begin(), loaded.end());
  return {{"compiles", runtime.compiles.load()},
          {"compile_failures", runtime.compile_failures.load()},
          {"compile_seconds", static_cast<double>(runtime.compile_microseconds) / 1e6},
          {"cache_hits", runtime.cache_hits.load()},
          {"bundle_hits", runtime.bundle_hits.load()},
          {"loaded", loaded}};
}

}  // namespace opl
