#include "tasks/preload.h"

#include <set>

#include "build/parallel.h"
#include "runtime/load.h"
#include "support/log.h"
#include "tasks/wanted.h"

namespace opl {
namespace {

struct Item {
  const LiveOp* op;
  const Placement* placement;
  Wanted wanted;
  std::optional<Error> error;
};

// Each backend's current device, or nothing where it has none: a record may come from a mixed fleet.
class CurrentDevices {
 public:
  const std::optional<Device>& of(const std::string& backend) {
    const auto [entry, added] = devices_.try_emplace(backend);
    try {
      if (added) entry->second = Runtime::get().plugins.get(backend).current_device();
    } catch (const Error& error) {
      log(OPL_LOG_INFO, cat("not preloading for ", backend, ": ", error.what()));
    }
    return entry->second;
  }

 private:
  std::map<std::string, std::optional<Device>> devices_;
};

void load(Item& item, const Poll& poll) {
  const Route& route = item.placement->routes[item.wanted.route->number - 1];
  const Variant& variant = item.wanted.variant;
  try {
    item.error = load_variant(*item.op, *item.placement, route, variant, poll).error;
  } catch (const Error& error) {
    item.error = error;
  }
  if (item.error && route.impl->optional && item.error->status() == OPL_NOT_AVAILABLE) item.error.reset();
}

}  // namespace

PreloadReport preload(OpSet& set, const Strings& records, const Poll& poll) {
  CurrentDevices devices;
  std::vector<Item> items;
  std::set<std::tuple<const Placement*, const Step*, std::vector<int64_t>>> seen;
  PreloadReport report;
  const RecordedLines lines = record_lines(set, records);
  for (const std::string& warning : lines.misspelt) warn_once("misspelt " + set.manifest().name(), warning);
  for (const RecordLine& line : lines.own) {
    const std::optional<Device>& device = devices.of(lower(line.target.substr(0, line.target.find(':'))));
    report.for_other_devices += device ? 0 : 1;
    try {
      for (const Wanted& wanted : device ? named_variants(set, line.variant, device->target) : std::vector<Wanted>{}) {
        const LiveOp& op = set.op(line.variant.op);
        const Placement& placement = op.place(*device);
        if (seen.emplace(&placement, wanted.variant.step, wanted.variant.values).second)
          items.push_back({&op, &placement, wanted, {}});
      }
    } catch (const Error& error) {
      if (error.status() != OPL_NOT_AVAILABLE) throw;
      report.obsolete.push_back(cat(line.where, ": ", error.what()));
      log(OPL_LOG_WARNING, cat("a recorded line no longer applies: ", report.obsolete.back()));
    }
  }
  run_parallel(
      items.size(), default_jobs(), [&](size_t i, const Poll& stop) { load(items[i], stop); }, [](size_t) {}, poll);
  ++epoch;

  Strings failures;
  OplStatus status = OPL_OK;
  for (const Item& item : items) {
    if (!item.error) continue;
    failures.emplace_back(item.error->what());
    status = item.error->status();
  }
  if (status != OPL_OK)
    fail(status, failures.size(), " of ", items.size(), " variants could not be preloaded:\n", join(failures, "\n"));
  report.loaded = items.size();
  return report;
}

}  // namespace opl
