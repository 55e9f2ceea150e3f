#include "runtime/kernels.h"

#include <set>

#include "resolve/counters.h"
#include "support/hash.h"
#include "support/state_lock.h"
#include "support/turn.h"

namespace opl {
namespace {

struct Entry {
  const Kernel* kernel;
  Artifact header;
  // Most variants have the same long lists.
  const std::string* source_dependencies;
  const std::string* system_dependencies;
};

struct Table {
  std::map<std::string, Kernel> kernels;  // by all that makes one differ from another
  std::map<std::pair<std::string, EntryName>, Entry> entries;
  std::set<std::string> dependency_lists;

  void add_entry(const std::string& shelf, const Offer& offer, const Kernel& kernel) {
    Artifact header = offer.artifact;
    std::string().swap(header.code);
    std::string().swap(header.inputs_text);
    const auto share = [&](std::string& list) { return &*dependency_lists.insert(std::exchange(list, {})).first; };
    const StateLock lock;
    const std::string* of_source = share(header.source_dependencies);
    const std::string* of_system = header.system_dependencies ? share(*header.system_dependencies) : nullptr;
    entries.insert_or_assign({shelf, offer.name}, Entry{&kernel, std::move(header), of_source, of_system});
  }
};

// Never destroyed: other threads may still be calling while the process exits.
Table& table() {
  static auto* const table = new Table;
  return *table;
}

}  // namespace

std::vector<const Kernel*> all_kernels() {
  const StateLock lock;
  std::vector<const Kernel*> kernels;
  for (const auto& [identity, kernel] : table().kernels) kernels.push_back(&kernel);
  return kernels;
}

DeviceKernels::DeviceKernels(const Device& device, const StepRoute& step)
    : device_(device), step_(step), shelf_(cat(device.target.text(), ' ', device.ordinal)) {
  for (const OplSettingValue& word : step.words) shelf_ += cat(' ', word.count, ':', word.values[0]);
}

std::vector<Store::Listed> DeviceKernels::list(const std::string& lineage) const {
  const StateLock lock;
  std::vector<Listed> listed;
  for (auto at = table().entries.lower_bound({shelf_, {lineage, "", "", ""}}); at != table().entries.end(); ++at) {
    const auto& [shelf, name] = at->first;
    if (shelf != shelf_ || name.lineage != lineage) break;
    listed.push_back({name, at->second.kernel->origin == Origin::Bundle});
  }
  return listed;
}

Artifact DeviceKernels::read(const EntryName& name) const {
  const StateLock lock;
  const Entry& entry = table().entries.at({shelf_, name});
  Artifact artifact = entry.header;
  artifact.source_dependencies = *entry.source_dependencies;
  if (entry.system_dependencies) artifact.system_dependencies = *entry.system_dependencies;
  return artifact;
}

const Kernel& DeviceKernels::load(const Offer& offer, const Signature& signature, const Manifest& manifest,
                                  const Variant& variant, const Poll& poll) const {
  if (offer.origin == Origin::Loaded) {
    const StateLock lock;
    return *table().entries.at({shelf_, offer.name}).kernel;
  }
  const Artifact& artifact = offer.artifact;
  const std::string types(reinterpret_cast<const char*>(signature.data()), signature.size() * sizeof(OplParamType));
  const std::string identity = digest_list({shelf_, artifact.key, digest(artifact.code), artifact.metadata, types});
  const Turn turn(identity, "", poll);
  const Kernel& kernel = find_or_make(table().kernels, identity, [&] {
    const std::string target = device_.target.without_backend(artifact.target).value();
    const std::string name = cat(manifest.name(), '.', variant.op->name);
    void* handle = device_.target.plugin->load({.size = sizeof(OplCode),
                                                .device = device_.ordinal,
                                                .kind = variant.step->kind.c_str(),
                                                .target = target.c_str(),
                                                .bytes = artifact.code.c_str(),
                                                .byte_count = artifact.code.size(),
                                                .metadata = artifact.metadata.c_str(),
                                                .params = signature.data(),
                                                .param_count = signature.size(),
                                                .settings = step_.words.data(),
                                                .folder = manifest.folder().c_str(),
                                                .name = name.c_str()});
    if (offer.origin == Origin::Cache) ++counters.cache_hits;
    if (offer.origin == Origin::Bundle) ++counters.bundle_hits;
    return Kernel{handle, signature, variant.op->name, variant.label(), artifact.target, offer.origin, offer.path};
  });
  if (!artifact.key.empty()) table().add_entry(shelf_, offer, kernel);
  return kernel;
}

}  // namespace opl
