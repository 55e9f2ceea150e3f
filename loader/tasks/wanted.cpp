#include "tasks/wanted.h"

#include <set>

#include "support/hash.h"
#include "support/log.h"
#include "variant/enumerate.h"

namespace opl {

WantedList prebuild_variants(const LiveOp& op, const Target& target) {
  WantedList list;
  for (const Route& route : op.routes(target)) {
    if (!route.excluded.empty()) continue;
    list.implemented = true;
    for (const Step& step : route.impl->steps) {
      const Enumeration found =
          in_context(cat(op.set().manifest().where(op.model().name), ": impl ", route.number),
                     [&] { return enumerate_variants(op.model(), *route.impl, step, target.facts); });
      for (const Variant& variant : found.variants)
        list.items.push_back({variant, target, route.build, route.number, route.impl->optional});
      for (const std::string& gap : found.gaps) list.gaps.push_back(cat(op.model().name, ": ", gap));
    }
  }
  return list;
}

std::vector<Wanted> named_variants(OpSet& set, const VariantName& name, const Target& target) {
  const LiveOp& op = set.op(name.op);
  std::vector<Wanted> wanted;
  std::string why_not = cat(name.op, " has no impl for ", target.text(), " with the entry '", name.entry, "'");
  for (const Route& route : op.routes(target)) {
    for (const Step& step : route.impl->steps) {
      if (!route.excluded.empty() || step.entry != name.entry) continue;
      try {
        wanted.push_back({name.in(op.model(), step), target, route.build, route.number, route.impl->optional});
      } catch (const Error& error) {
        why_not = cat(name.entry, ": ", error.what());
      }
    }
  }
  if (wanted.empty()) fail(OPL_NOT_AVAILABLE, why_not);
  return wanted;
}

std::vector<RecordLine> record_lines(const OpSet& set, const Strings& paths) {
  std::vector<RecordLine> lines;
  std::set<std::string> others;
  for (const std::string& path : paths) {
    for (RecordLine& line : read_record(path)) {
      if (line.variant.op_set == set.manifest().name()) {
        lines.push_back(std::move(line));
      } else {
        others.insert(line.variant.op_set);
      }
    }
  }
  if (lines.empty() && !others.empty()) {
    fail(OPL_ARGUMENT_ERROR, join(paths), " has lines for ", join(others), ", but none for the op set ",
         set.manifest().name());
  }
  return lines;
}

std::vector<Target> chosen_targets(const Strings& names) {
  PluginRegistry& plugins = Runtime::get().plugins;
  std::vector<Target> targets;
  std::set<std::string> seen;
  const auto add = [&](const Target& target) {
    if (seen.insert(target.text()).second) targets.push_back(target);
  };
  for (const std::string& name : names) {
    try {
      add(plugins.target(name));
    } catch (const Error& error) {
      fail(OPL_ARGUMENT_ERROR, error.what());
    }
  }
  if (!names.empty()) return targets;
  for (const PluginRegistry::Found& found : plugins.all()) {
    try {
      for (const Target& target : found.plugin ? found.plugin->survey() : std::vector<Target>{}) add(target);
    } catch (const Error& error) {
      log(OPL_LOG_DEBUG, cat(found.name, " has no devices: ", error.what()));
    }
  }
  return targets;
}

void check_whole_op(const LiveOp& op) {
  const Op& model = op.model();
  in_context(op.set().manifest().where(model.name), [&] {
    for (const std::string& backend : backends_of(model)) {
      const Plugin* plugin = Runtime::get().plugins.find(backend).plugin;
      if (plugin) find_routes(model, {plugin, "", {}});
    }
    for (const Impl& impl : model.impls) {
      for (const Step& step : impl.steps) {
        if (step.has_source()) op.set().sources().snapshot(step);
      }
    }
  });
}

std::string source_digest(OpSet& set) {
  Strings parts{set.manifest().canonical_text()};
  for (const std::string& name : set.manifest().op_names()) {
    for (const Impl& impl : set.op(name).model().impls) {
      for (const Step& step : impl.steps) {
        if (step.has_source())
          parts.push_back(
              in_context(set.manifest().where(name), [&] { return set.sources().snapshot(step).digest(); }));
      }
    }
  }
  return digest_list(parts);
}

}  // namespace opl
