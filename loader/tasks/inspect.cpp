#include "tasks/inspect.h"

#include <algorithm>

#include "build/parallel.h"
#include "runtime/find_code.h"
#include "support/settings.h"
#include "tasks/wanted.h"

namespace opl {
namespace {

DeviceReport describe(const Device& device) {
  const OplFacts& facts = device.target.facts;
  return {.backend = device.target.plugin->name(),
          .ordinal = device.ordinal,
          .name = device.name,
          .target = device.target.text(),
          .units = facts.units,
          .warp = facts.warp,
          .shared = facts.shared};
}

CacheReport describe_cache() {
  const Cache cache;
  const Cache::Usage usage = cache.usage();
  return {.folder = cache.folder().empty() ? std::nullopt : std::optional(cache.folder().native()),
          .entries = usage.entries,
          .bytes = usage.bytes,
          .limit = cache_max_size()};
}

Availability availability_of(Origin origin) {
  if (origin <= Origin::Bundle) return Availability::Precompiled;
  if (origin < Origin::Compilable) return Availability::Cached;
  return origin == Origin::Compilable ? Availability::Compilable : Availability::Unavailable;
}

void count(Availability availability, VariantCounts& counts) {
  counts.precompiled += int{availability == Availability::Precompiled};
  counts.cached += int{availability == Availability::Cached};
  counts.compilable += int{availability == Availability::Compilable};
  counts.unavailable += int{availability == Availability::Unavailable};
}

class Inspector {
 public:
  Inspector(const Strings& target_names, const Poll& poll) : targets_(chosen_targets(target_names)), poll_(poll) {}

  InspectReport run(OpSet* set) {
    InspectReport report;
    report.jit = jit_enabled();
    report.cache = describe_cache();
    for (const fs::path& folder : PluginRegistry::folders()) report.plugin_folders.push_back(folder);
    for (const Target& target : targets_) report.targets.push_back(target.text());
    for (const PluginRegistry::Found& found : Runtime::get().plugins.all())
      report.plugins.push_back(describe_plugin(found));
    if (report.plugins.empty()) problems_.push_back("there are no plugins in " + join(report.plugin_folders));
    if (set) report.opset = describe_op_set(*set);
    report.problems = problems_;
    return report;
  }

 private:
  PluginReport describe_plugin(const PluginRegistry::Found& found) {
    for (const std::string& reason : found.passed_over) problems_.push_back("a plugin was passed over: " + reason);
    PluginReport report{found.name, found.passed_over};
    if (!found.plugin) return report;
    report.path = found.plugin->path();
    report.evidence = found.plugin->evidence();
    try {
      for (const Device& device : found.plugin->devices()) report.devices.push_back(describe(device));
    } catch (const Error& error) {
      report.no_devices = error.what();
      if (error.status() == OPL_DEVICE_ERROR) problems_.push_back(cat(found.name, ": ", error.what()));
    }
    report.toolchains = describe_toolchains(*found.plugin);
    return report;
  }

  std::vector<ToolchainReport> describe_toolchains(const Plugin& plugin) {
    const auto own =
        std::find_if(targets_.begin(), targets_.end(), [&](const Target& target) { return target.plugin == &plugin; });
    const bool in_use = own != targets_.end();
    std::vector<ToolchainReport> reports;
    for (const OplKind& kind : plugin.kinds()) {
      if ((kind.flags & OPL_KIND_LIBRARY_OP) != 0) continue;
      ToolchainReport& report = reports.emplace_back(ToolchainReport{kind.name});
      try {
        const Toolchain toolchain = plugin.toolchain(kind.name, in_use ? own->name : "");
        report.path = toolchain.path;
        report.id = toolchain.id;
      } catch (const Error& error) {
        report.error = error.what();
        if (in_use && jit_enabled() && reports.size() == 1)
          problems_.push_back(cat(plugin.name(), " cannot compile: ", error.what()));
      }
    }
    return reports;
  }

  OpSetReport describe_op_set(OpSet& set) {
    OpSetReport report{set.manifest().name(), set.manifest().folder()};
    for (const fs::path& folder : set.bundle_folders()) report.bundles.push_back({folder, is_folder(folder)});
    for (const fs::path& folder : path_setting("bundle_path")) {
      if (!is_folder(folder))
        problems_.push_back(cat("OPLOADER_BUNDLE_PATH names ", folder, ", which is not a folder"));
    }
    const Resolver resolver = resolver_for_calls(set, /*dry_run=*/true);
    for (const std::string& name : set.manifest().op_names()) {
      OpReport& entry = report.ops.emplace_back(OpReport{name});
      try {
        const LiveOp& op = set.op(name);
        for (const Target& target : targets_) entry.targets.push_back(describe_op(op, target, resolver));
        check_whole_op(op);
      } catch (const Error& error) {
        entry.error = error.what();
        problems_.emplace_back(error.what());
      }
    }
    return report;
  }

  OpOnTargetReport describe_op(const LiveOp& op, const Target& target, const Resolver& resolver) {
    const WantedList list = prebuild_variants(op, target);
    std::vector<Resolution> found(list.items.size());
    const auto look = [&](size_t i, const Poll& poll) {
      found[i] = look_for_code(resolver, op.set(), op.set().recipe(list.items[i].variant), *list.items[i].route, poll);
    };
    run_parallel(
        found.size(), default_jobs(), look, [](size_t) {}, poll_);

    OpOnTargetReport report{.target = target.text(), .uncovered = list.gaps};
    for (size_t i = 0; i < found.size(); ++i) {
      if (found[i].origin == Origin::Unavailable && list.items[i].route->impl->optional) continue;
      const Availability availability = availability_of(found[i].origin);
      count(availability, report.variants);
      if (!found[i].has_code()) report.changed.insert(found[i].changes.begin(), found[i].changes.end());
      if (availability > report.status && !found[i].has_code())
        report.reason = list.items[i].variant.label() + found[i].trace_text();
      report.status = std::max(report.status, availability);
    }
    // Variants that only a call can name are compiled then, if they can be.
    if (!list.gaps.empty() && can_compile(op, target, resolver)) {
      report.status = std::max(report.status, Availability::Compilable);
    } else if (list.implemented && report.status == Availability::NoImpl) {
      report.status = Availability::Unavailable;
      report.reason = list.gaps.empty() ? "no impl has code" : join(list.gaps, "; ");
    }

    const std::string subject = cat(op.model().name, " on ", target.text());
    if (report.status == Availability::Unavailable)
      problems_.push_back(cat(subject, " is unavailable: ", *report.reason));
    if (report.status == Availability::Compilable && !report.changed.empty())
      problems_.push_back(cat(subject, " will be rebuilt; changed: ", join(report.changed)));
    return report;
  }

  bool can_compile(const LiveOp& op, const Target& target, const Resolver& resolver) const {
    const std::vector<Route> routes = op.routes(target);
    return std::any_of(routes.begin(), routes.end(), [&](const Route& route) {
      return route.excluded.empty() && resolver.can_compile(route.impl->steps[0].kind, route.targets, poll_);
    });
  }

  std::vector<Target> targets_;
  const Poll& poll_;
  Strings problems_;
};

}  // namespace

InspectReport inspect(OpSet* set, const Strings& targets, const Poll& poll) {
  return Inspector(targets, poll).run(set);
}

std::vector<DeviceReport> list_devices() {
  std::vector<DeviceReport> reports;
  for (const Device& device : Runtime::get().plugins.devices()) reports.push_back(describe(device));
  return reports;
}

}  // namespace opl
