#include "runtime/find_code.h"

#include "store/bundle.h"
#include "support/process.h"
#include "support/settings.h"

namespace opl {
namespace {

Subject subject_of(const OpSet& set, const Recipe& recipe) {
  const auto changes_since = [&](const Artifact& earlier) {
    return earlier.variant.op == recipe.variant.op->name ? changed_inputs(earlier.inputs(), recipe.inputs())
                                                         : Strings{};
  };
  const auto build = [&](const BuildOrder& order, const Poll& poll) {
    Artifact artifact = compile(recipe, order, poll);
    artifact.variant = VariantName::of(set.manifest().name(), recipe.variant);
    return artifact;
  };
  return {.label = recipe.variant.label(),
          .key = recipe.key,
          .lineage = recipe.lineage,
          .aliases = recipe.source->snapshot.aliases,
          .kind = recipe.variant.step->kind,
          .roots = recipe.source->search.roots,
          .changes_since = changes_since,
          .build = build};
}

Resolution find_library_op(const OpSet& set, const Step& step, const Target& device, bool ahead, const Accept& accept) {
  Resolution result;
  Artifact artifact;
  artifact.metadata = step.entry;
  artifact.target = device.text();
  const OplCode code{.size = sizeof(OplCode),
                     .device = -1,
                     .kind = step.kind.c_str(),
                     .target = device.name.c_str(),
                     .bytes = "",
                     .byte_count = 0,
                     .metadata = step.entry.c_str(),
                     .params = nullptr,
                     .param_count = 0,
                     .settings = nullptr,
                     .folder = set.manifest().folder().c_str(),
                     .name = ""};
  try {
    // A machine that only builds need not have the library.
    const std::string path = ahead ? "" : device.plugin->find(code);
    const std::string why = result.try_offer({artifact, {}, Origin::Library, path}, accept);
    result.note("library", why.empty() ? path : why);
  } catch (const Error& error) {
    if (error.status() != OPL_NOT_AVAILABLE) throw;
    result.note("library", error.what());
  }
  return result;
}

Resolution find_binary(const OpSet& set, const Recipe& recipe, const Target& device, const Accept& accept) {
  const Step& step = *recipe.variant.step;
  std::multimap<int, std::pair<std::string, fs::path>, std::greater<>> ranked;
  for (const auto& binary : step.binaries) ranked.emplace(device.rank_of(binary.first), binary);
  Resolution result;
  for (const auto& [rank, binary] : ranked) {
    const fs::path path = set.manifest().folder() / binary.second;
    std::string why = cat("is for ", binary.first, ", which does not run on ", device.name);
    if (rank > 0) {
      const std::optional<std::string> code = recipe.sources->read_binary(binary.second);
      Artifact artifact;
      artifact.metadata = step.entry;
      artifact.target = binary.first;
      artifact.code = code.value_or("");
      why = code ? result.try_offer({artifact, {}, Origin::Binary, path}, accept) : "is missing or unreadable";
    }
    result.note("binary", cat(path, "  ", why.empty() ? "is used" : why));
    if (why.empty()) break;
  }
  return result;
}

std::string warm_advice(const OpSet& set, const Variant& variant, const Route& route, const Resolution& resolution) {
  const Manifest& manifest = set.manifest();
  const fs::path saved = manifest.folder() / cat(manifest.name(), ".json");
  Strings words{"oploader", "warm", manifest.has_file() ? manifest.origin() : saved.native(), "--target",
                route.targets.device.text()};
  // `prebuild` may not cover their values.
  if (!variant.step->constants.empty()) words.insert(words.end(), {"--variant", variant_text(variant, route.number)});
  if (const std::vector<fs::path> bundles = set.bundle_folders(); !bundles.empty())
    words.insert(words.end(), {"--bundle", bundles.front()});
  Strings removal{"rm"};
  removal.insert(removal.end(), resolution.unloadable.begin(), resolution.unloadable.end());
  return cat(manifest.has_file() ? "" : cat(" and the manifest saved as ", saved), ": ",
             removal.size() > 1 ? shell_text(removal) + " && " : "", shell_text(words));
}

}  // namespace

Stores stores_of(const OpSet& set, std::shared_ptr<const Cache> cache) {
  Stores stores;
  for (const fs::path& folder : set.bundle_folders()) stores.push_back(std::make_shared<Bundle>(folder));
  stores.push_back(std::move(cache));
  return stores;
}

Resolver resolver_for_calls(OpSet& set, bool dry_run, std::shared_ptr<const Store> last) {
  const auto cache = std::make_shared<Cache>();
  Stores stores = stores_of(set, cache);
  if (last) stores.push_back(std::move(last));
  const std::string why_not = jit_enabled() ? "" : cat("off (", setting_name("jit"), '=', setting("jit"), ")");
  return {
      std::move(stores), {.why_not_compile = why_not, .dry_run = dry_run, .keeps_in = cache}, set.dependency_checks()};
}

Resolution find_code(const Resolver& resolver, const OpSet& set, const Recipe& recipe, const Route& route,
                     const Accept& accept, const Poll& poll) {
  const Step& step = *recipe.variant.step;
  if (recipe.source) return resolver.resolve(subject_of(set, recipe), route.targets, accept, poll);
  if (!step.binaries.empty()) return find_binary(set, recipe, route.targets.device, accept);
  return find_library_op(set, step, route.targets.device, resolver.policy().ahead, accept);
}

Signature checked_signature(const Artifact& artifact, const Variant& variant) {
  Signature signature = artifact.signature ? *artifact.signature : stated_signature(variant);
  check_signature(variant, signature);
  return signature;
}

Resolution look_for_code(const Resolver& resolver, OpSet& set, const Recipe& recipe, const Route& route,
                         const Poll& poll) {
  const auto check = [&](const Offer& offer) {
    checked_signature(offer.artifact, recipe.variant);
    set.variable_users().check(recipe, offer.artifact, /*add=*/false);
  };
  return find_code(resolver, set, recipe, route, check, poll);
}

Error not_available(const OpSet& set, const Recipe& recipe, const Route& route, const Resolution& resolution) {
  const Target& device = route.targets.device;
  const std::string sdk = device.plugin->sdk().empty() ? "a compiler" : device.plugin->sdk();
  std::string remedy;
  if (recipe.source)
    remedy = cat("\nTo add it, on a machine with ", sdk, warm_advice(set, recipe.variant, route, resolution));
  if (!recipe.variant.step->binaries.empty())
    remedy = cat("\nTo add it, build it for ", device.name, " with ", sdk, ", and list the file under `binaries`");
  return {OPL_NOT_AVAILABLE,
          cat(recipe.variant.label(), " is not available for ", device.text(), resolution.trace_text(), remedy)};
}

}  // namespace opl
