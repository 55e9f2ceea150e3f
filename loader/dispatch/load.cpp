#include "dispatch/load.h"

#include "store/record.h"
#include "support/hash.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/state_lock.h"

namespace opl {
namespace {

// All that makes one loaded kernel differ from another.
std::string kernel_identity(const std::string& code_key, const Device& device, const StepRoute& step) {
  std::string identity = cat(code_key, ' ', device.target.text(), ' ', device.ordinal);
  for (const OplSettingValue& word : step.words) identity += cat(' ', word.count, ':', word.values[0]);
  return identity;
}

const Kernel* find_kernel(const std::string& identity) {
  const StateLock lock;
  const auto found = Runtime::get().kernels.find(identity);
  return found == Runtime::get().kernels.end() ? nullptr : &found->second;
}

const Kernel& obtain_kernel(OpSet& set, const Device& device, const Route& route, const Variant& variant,
                            const Poll& poll) {
  const StepRoute& step = route.of(*variant.step);
  const Recipe recipe = set.recipe(variant);
  const Kernel* kernel = nullptr;
  const auto already_loaded = [&] {
    kernel = find_loaded_kernel(recipe, device, step);
    return kernel != nullptr;
  };
  if (already_loaded()) return *kernel;

  const auto load = [&](const Artifact& artifact, Origin origin, const fs::path& path) {
    Signature signature = checked_signature(artifact, variant);
    const std::string_view types(reinterpret_cast<const char*>(signature.data()),
                                 signature.size() * sizeof(OplParamType));
    const std::string identity = kernel_identity(
        artifact.signature ? recipe.key : digest_list({digest(artifact.code), artifact.metadata, std::string(types)}),
        device, step);
    const StateLock lock;
    if ((kernel = find_kernel(identity))) return;
    const Plugin& plugin = *device.target.plugin;
    const std::string target = own_target(plugin, artifact.target).value();
    void* handle = plugin.load({sizeof(OplCode), device.ordinal, variant.step->kind.c_str(), target.c_str(),
                                artifact.code.c_str(), artifact.code.size(), artifact.metadata.c_str(),
                                signature.data(), signature.size(), step.words.data(), set.manifest().folder().c_str(),
                                cat(set.manifest().name(), '.', variant.op->name).c_str()});
    kernel = &(Runtime::get().kernels[identity] = {handle, std::move(signature), variant.op->name, variant.label(),
                                                   artifact.target, origin_name(origin), path});
  };
  const Resolution resolution = Resolver(set, Resolver::Purpose::Run)
                                    .resolve({recipe, device.target, route.build, false, load, poll, already_loaded});
  if (!kernel) throw not_available(set, recipe, device.target, resolution);
  log(OPL_LOG_DEBUG, cat("loaded ", kernel->label, " for ", device.target.text(), resolution.trace_text()));
  return *kernel;
}

void record_use(const OpSet& set, const Variant& variant, const Target& target) {
  const std::string path = setting("record");
  try {
    if (!path.empty()) append_to_record(path, {VariantName::of(set.manifest().name(), variant), target.text()});
  } catch (const Error& error) {
    warn_once("record", error.what());
  }
}

}  // namespace

const Loaded& load_variant(const LiveOp& op, const Placement& placement, const Route& route, const Variant& variant,
                           const Poll& poll) {
  // Before the attempt, so that a frozen run records what it lacked.
  record_use(op.set(), variant, route.build);
  try {
    const Kernel& kernel = obtain_kernel(op.set(), placement.device, route, variant, poll);
    check_signature(variant, kernel.signature);
    return op.remember({variant, &placement, &kernel, std::nullopt});
  } catch (const Error& error) {
    const bool passed_over = error.status() == OPL_NOT_AVAILABLE && route.impl->optional;
    if (passed_over)
      log(OPL_LOG_INFO, cat(op.model().name, ": passing over optional impl ", route.number, ": ", error.what()));
    if (!passed_over && error.status() != OPL_COMPILE_ERROR) throw;
    return op.remember({variant, &placement, nullptr, error});
  }
}

const Kernel* find_loaded_kernel(const Recipe& recipe, const Device& device, const StepRoute& step) {
  return find_kernel(kernel_identity(recipe.key, device, step));
}

Signature checked_signature(const Artifact& artifact, const Variant& variant) {
  Signature signature = artifact.signature ? *artifact.signature : stated_signature(variant);
  check_signature(variant, signature);
  return signature;
}

Resolution dry_run(Resolver& resolver, const Recipe& recipe, const Target& target, const Target& build) {
  const auto check = [&](const Artifact& artifact, Origin /*origin*/, const fs::path& /*path*/) {
    checked_signature(artifact, recipe.variant);
  };
  return resolver.resolve({recipe, target, build, true, check, [] {}});
}

}  // namespace opl
