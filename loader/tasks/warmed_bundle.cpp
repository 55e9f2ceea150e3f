#include "tasks/warmed_bundle.h"

#include <unistd.h>

#include "support/memo.h"
#include "support/stamp.h"

namespace opl {

Strings WarmedBundle::memo_question(const EntryName& name) const { return {"made from", path(name)}; }

std::vector<Store::Listed> WarmedBundle::list(const std::string& lineage) const {
  std::vector<Listed> listed = bundle_.list(lineage);
  for (Listed& entry : listed) entry.shipped = !recall(memo_question(entry.name));
  return listed;
}

Artifact WarmedBundle::read(const EntryName& name) const {
  Artifact artifact = bundle_.read(name);
  if (const std::optional<Memo> memo = recall(memo_question(name))) {
    const size_t line_end = memo->answer.find('\n');
    artifact.aliases = memo->answer.substr(0, line_end);
    artifact.system_dependencies = memo->answer.substr(line_end + 1);
  }
  return artifact;
}

void WarmedBundle::add(const std::string& lineage, const Artifact& artifact) const {
  const Artifact shipped = artifact.for_shipping();
  const EntryName name = EntryName::of(lineage, shipped);
  bundle_.shelf().write(name, shipped.encode());
  for (const auto& [other, is_shipped] : list(lineage)) {
    const bool is_replaced = !is_shipped && other.key == name.key && other.target == name.target &&
                             other.dependencies == name.dependencies && other.toolchain != name.toolchain;
    if (is_replaced) ::unlink(path(other).c_str());
  }
  if (!artifact.system_dependencies) return;
  // The memo is about this very file, and not about one that is later fetched in its place.
  StampList stamps;
  stamps.add(path(name));
  memorize(memo_question(name), {cat(artifact.aliases, '\n', *artifact.system_dependencies), stamps.encode()});
}

}  // namespace opl
