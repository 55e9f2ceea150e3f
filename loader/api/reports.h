// The tasks' reports as JSON: each member under its own name, and null for one that is missing.
#pragma once

#include "support/json.h"
#include "tasks/artifact_list.h"
#include "tasks/inspect.h"
#include "tasks/preload.h"
#include "tasks/stats.h"
#include "tasks/warm.h"
#include "verify/conformance.h"

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(opl::Json& json, const std::optional<Value>& value) {
    json = value ? opl::Json(*value) : opl::Json();
  }
  static void from_json(const opl::Json& json, std::optional<Value>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.get<Value>());
  }
};

namespace opl {

NLOHMANN_JSON_SERIALIZE_ENUM(Availability, {{Availability::NoImpl, "no impl"},
                                            {Availability::Precompiled, "precompiled"},
                                            {Availability::Cached, "cached"},
                                            {Availability::Compilable, "compilable"},
                                            {Availability::Unavailable, "unavailable"}})
NLOHMANN_JSON_SERIALIZE_ENUM(ArtifactReport::Status, {{ArtifactReport::Status::Ok, "ok"},
                                                      {ArtifactReport::Status::Stale, "stale"},
                                                      {ArtifactReport::Status::Damaged, "damaged"},
                                                      {ArtifactReport::Status::Missing, "missing"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Verdict, {{Verdict::Passed, "passed"},
                                       {Verdict::Failed, "failed"},
                                       {Verdict::Skipped, "skipped"},
                                       {Verdict::Unchecked, "unchecked"}})

#define OPL_REPORT NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE
OPL_REPORT(DeviceReport, backend, ordinal, name, target, units, warp, shared)
OPL_REPORT(ToolchainReport, kind, path, id, error)
OPL_REPORT(PluginReport, name, passed_over, path, evidence, devices, no_devices, toolchains)
OPL_REPORT(CacheReport, folder, entries, bytes, limit)
OPL_REPORT(VariantCounts, precompiled, cached, compilable, unavailable)
OPL_REPORT(OpOnTargetReport, target, status, variants, reason, changed, uncovered)
OPL_REPORT(OpReport, name, error, targets)
OPL_REPORT(BundlePlaceReport, folder, exists)
OPL_REPORT(OpSetReport, name, folder, bundles, ops)
OPL_REPORT(InspectReport, format, version, jit, problems, targets, plugin_folders, cache, plugins, opset)
OPL_REPORT(KernelReport, op, origin, path, target, variant)
OPL_REPORT(StatsReport, compiles, compile_failures, compile_seconds, cache_hits, bundle_hits, loaded)
OPL_REPORT(PreloadReport, loaded, obsolete, for_other_devices)
OPL_REPORT(WarmedVariant, op, variant, target, reason)
OPL_REPORT(UnimplementedOp, op, target)
OPL_REPORT(WarmReport, ok, targets, built, present, skipped, missing, failed, unimplemented, uncovered, obsolete)
OPL_REPORT(ArtifactReport, file, target, status, reason, op, variant, compiler, bytes)
OPL_REPORT(BundleReport, folder, oploader, targets, toolchains, commits, sources, ok, artifacts)
OPL_REPORT(CacheContents, folder, bytes, limit, ok, artifacts)
OPL_REPORT(Cache::Usage, entries, bytes)
OPL_REPORT(ImplResult, op, target, ordinal, impl, cases, status, detail)
OPL_REPORT(VerifyReport, ok, results)
OPL_REPORT(CheckResult, check, status, detail)
OPL_REPORT(ConformanceReport, ok, version, system, plugin, path, evidence, devices, checks)
#undef OPL_REPORT

}  // namespace opl
