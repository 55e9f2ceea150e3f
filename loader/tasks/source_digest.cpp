#include "tasks/source_digest.h"

#include "support/hash.h"

namespace opl {

std::string source_digest(OpSet& set) {
  Strings parts{set.manifest().canonical_text()};
  const auto add_step = [&](const Step& step) {
    if (step.has_source()) parts.push_back(set.sources().get(step.source).snapshot.digest);
    for (const auto& [target, path] : step.binaries) parts.push_back(set.sources().binary_digest(path));
  };
  for (const std::string& name : set.manifest().op_names()) {
    for (const Impl& impl : set.op(name).model().impls) {
      for (const Step& step : impl.steps) in_context(set.manifest().where(name), [&] { add_step(step); });
    }
  }
  return digest_list(parts);
}

}  // namespace opl
