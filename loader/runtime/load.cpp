#include "runtime/load.h"

#include "runtime/find_code.h"
#include "store/record.h"
#include "support/log.h"
#include "support/settings.h"

namespace opl {
namespace {

const Kernel& obtain_kernel(OpSet& set, const Device& device, const Route& route, const Variant& variant,
                            const Poll& poll) {
  const Recipe recipe = set.recipe(variant);
  const auto kernels = std::make_shared<DeviceKernels>(device, route.of(*variant.step));
  const Kernel* kernel = nullptr;
  const auto load = [&](const Offer& offer) {
    const Signature signature = checked_signature(offer.artifact, variant);
    set.variable_users().check(recipe, offer.artifact, /*add=*/true);
    kernel = &kernels->load(offer, signature, set.manifest(), variant, poll);
  };
  const Resolution resolution =
      find_code(resolver_for_calls(set, /*dry_run=*/false, kernels), set, recipe, route, load, poll);
  if (!kernel) throw not_available(set, recipe, route, resolution);
  log(OPL_LOG_DEBUG, cat("loaded ", kernel->label, " for ", device.target.text(), resolution.trace_text()));
  return *kernel;
}

void record_use(const OpSet& set, const Variant& variant, const TargetNeed& targets) {
  const std::string path = setting("record");
  if (path.empty()) return;
  try {
    append_to_record(user_path(path), {VariantName::of(set.manifest().name(), variant),
                                       targets.device.plugin->with_backend(targets.build_target)});
  } catch (const Error& error) {
    warn_once("record", error.what());
  }
}

}  // namespace

const Loaded& load_variant(const LiveOp& op, const Placement& placement, const Route& route, const Variant& variant,
                           const Poll& poll) {
  // Before the attempt, so that a frozen run records what it lacked.
  record_use(op.set(), variant, route.targets);
  Loaded loaded{.variant = variant, .placement = &placement, .kernel = nullptr, .error = std::nullopt, .epoch = epoch};
  try {
    loaded.kernel = &obtain_kernel(op.set(), placement.device, route, variant, poll);
  } catch (const Error& error) {
    const bool passed_over = error.status() == OPL_NOT_AVAILABLE && route.impl->optional;
    if (passed_over)
      log(OPL_LOG_INFO, cat(op.model().name, ": passing over optional impl ", route.number, ": ", error.what()));
    if (!passed_over && !error.lasts()) throw;
    loaded.error = error;
  }
  return op.remember(std::move(loaded));
}

}  // namespace opl
