#include "store/bundle.h"

#include "support/json.h"
#include "support/turn.h"

namespace opl {
namespace {

constexpr int kVersion = 1;

}  // namespace

std::vector<Store::Listed> Bundle::list(const std::string& lineage) const {
  std::vector<Listed> listed;
  for (EntryName& name : shelf_.lineage(lineage)) listed.push_back({std::move(name), /*shipped=*/true});
  return listed;
}

BundleIndex Bundle::read_index() const {
  if (!is_folder(shelf_.folder())) fail(OPL_SYSTEM_ERROR, "there is no folder ", shelf_.folder());
  if (!is_file(index_path()))
    fail(OPL_SYSTEM_ERROR, shelf_.folder(), " has no bundle.json: it is not a bundle, or not a finished one");
  return in_context(index_path().native(), [&] {
    const Json root = parse_json(read_file(index_path()), OPL_SYSTEM_ERROR);
    try {
      if (const int version = json_integer<int>(root.at("format"), OPL_SYSTEM_ERROR); version != kVersion) {
        fail(OPL_SYSTEM_ERROR, "it is in format ", version, ", which needs a newer oploader than " OPL_VERSION);
      }
      BundleIndex index;
      root.at("oploader").get_to(index.oploader);
      root.at("targets").get_to(index.targets);
      root.at("toolchains").get_to(index.toolchains);
      root.at("commits").get_to(index.commits);
      root.at("sources").get_to(index.sources);
      root.at("artifacts").get_to(index.artifacts);
      return index;
    } catch (const Json::exception& error) {
      fail(OPL_SYSTEM_ERROR, "it is damaged: ", error.what());
    }
  });
}

BundleIndex Bundle::read_index_if_any() const { return is_file(index_path()) ? read_index() : BundleIndex{}; }

void Bundle::update_index(const std::function<void(BundleIndex&)>& change, const Poll& poll) const {
  const Turn turn(fs::weakly_canonical(folder()), cat(index_path(), ".lock"), poll);
  BundleIndex index = read_index_if_any();
  change(index);
  index.targets.clear();
  index.toolchains.clear();
  index.artifacts.clear();
  std::set<std::string> described;
  for (const EntryName& name : shelf_.all()) {
    turn.show_life();
    index.targets.insert(name.target);
    index.artifacts.insert(name.path());
    try {
      if (!described.contains(name.toolchain)) index.toolchains.insert(shelf_.read(name).compiler);
      described.insert(name.toolchain);
    } catch (const Error&) {
      continue;  // `bundle verify` reports it, since it is listed.
    }
  }
  const Json root{{"format", kVersion},          {"oploader", OPL_VERSION},
                  {"targets", index.targets},    {"toolchains", index.toolchains},
                  {"commits", index.commits},    {"sources", index.sources},
                  {"artifacts", index.artifacts}};
  const std::string text = json_text(root, 1) + "\n";
  if (try_read_file(index_path()) != text) publish_file(index_path(), text);
}

}  // namespace opl
