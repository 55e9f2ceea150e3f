#include "tasks/wanted.h"

#include <algorithm>
#include <set>

#include "support/log.h"
#include "variant/enumerate.h"

namespace opl {

WantedList prebuild_variants(const LiveOp& op, const Target& target) {
  WantedList list;
  for (const Route& route : op.routes(target)) {
    if (!route.excluded.empty()) continue;
    list.implemented = true;
    const auto shared = std::make_shared<Route>(route);
    for (const Step& step : route.impl->steps) {
      const Enumeration found =
          in_context(cat(op.set().manifest().where(op.model().name), ": impl ", route.number),
                     [&] { return enumerate_variants(op.model(), *route.impl, step, target.facts); });
      for (const Variant& variant : found.variants) list.items.push_back({variant, shared});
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
        wanted.push_back({name.in(op.model(), step), std::make_shared<Route>(route)});
      } catch (const Error& error) {
        why_not = cat(name.entry, ": ", error.what());
      }
    }
  }
  if (wanted.empty()) fail(OPL_NOT_AVAILABLE, why_not);
  return wanted;
}

std::vector<Wanted> typed_variants(OpSet& set, const std::string& text, const Target& target) {
  const TypedVariant typed(text);
  try {
    const LiveOp& op = set.op(typed.name.op);
    const std::vector<Route> routes = op.routes(target);
    if (typed.impl > std::ssize(routes)) fail(OPL_NOT_AVAILABLE, typed.name.op, " has no impl ", typed.impl);
    const auto route = std::make_shared<Route>(routes[typed.impl - 1]);
    std::vector<Wanted> wanted;
    std::string why_not;
    // The values may be those of only some of its steps.
    for (const Step& step : route->impl->steps) {
      catch_status(
          [&] {
            wanted.push_back({typed.name.in(op.model(), step), route});
          },
          [&](const char* why) { why_not = why; });
    }
    if (wanted.empty()) fail(OPL_NOT_AVAILABLE, why_not);
    return route->excluded.empty() ? wanted : std::vector<Wanted>{};
  } catch (const Error& error) {
    if (error.status() != OPL_NOT_AVAILABLE) throw;
    fail(OPL_ARGUMENT_ERROR, "the variant '", text, "': ", error.what());
  }
}

RecordedLines record_lines(OpSet& set, const Strings& paths) {
  const std::string& name = set.manifest().name();
  const Strings& ops = set.manifest().op_names();
  RecordedLines lines;
  std::set<std::string> others;
  for (const std::string& path : paths) {
    for (RecordLine& line : read_record(path)) {
      const VariantName& variant = line.variant;
      if (variant.op_set == name) {
        lines.own.push_back(std::move(line));
        continue;
      }
      others.insert(variant.op_set);
      if (nearest_name(variant.op_set, {name}) && std::binary_search(ops.begin(), ops.end(), variant.op)) {
        lines.misspelt.push_back(cat(line.where, " is for the op set '", variant.op_set, "', but ", name,
                                     " has its op ", variant.op,
                                     "; correct the name, or give each op set a record of its own"));
      }
    }
  }
  if (lines.own.empty() && !others.empty())
    fail(OPL_ARGUMENT_ERROR, join(paths), " has lines for ", join(others), ", but none for the op set ", name);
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
        if (step.has_source()) op.set().sources().get(step.source);
      }
    }
  });
}

}  // namespace opl
