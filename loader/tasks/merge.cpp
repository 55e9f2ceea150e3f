#include "tasks/merge.h"

#include <cerrno>

#include "tasks/artifact_list.h"

namespace opl {
namespace {

Bundle whole_bundle(const std::string& folder, const Poll& poll) {
  Bundle bundle(user_path(folder));
  for (const ArtifactReport& artifact : verify_bundle(bundle, nullptr, {}, poll).artifacts) {
    if (artifact.status == ArtifactReport::Status::Ok) continue;
    fail(OPL_SYSTEM_ERROR, "the bundle ", folder, " has a ",
         artifact.status == ArtifactReport::Status::Missing ? "missing" : "damaged", " artifact, ", artifact.file, ": ",
         artifact.reason);
  }
  return bundle;
}

void add_indexes(const std::vector<Bundle>& inputs, const Bundle& output, const Poll& poll) {
  const auto add = [&](BundleIndex& index) {
    for (const Bundle& input : inputs) {
      BundleIndex own = input.read_index();
      index.commits.merge(own.commits);
      for (auto& [name, digests] : own.sources) index.sources[name].merge(digests);
    }
  };
  output.update_index(add, poll);
}

void move_artifact(const EntryName& name, const Bundle& from, const Bundle& to) {
  std::error_code ignored;
  fs::create_directories(to.path(name).parent_path(), ignored);
  if (::rename(from.path(name).c_str(), to.path(name).c_str()) == 0) return;
  // A subfolder may be a link to another disk.
  if (errno != EXDEV) fail(OPL_SYSTEM_ERROR, "cannot write ", to.path(name), ": ", system_message(errno));
  to.shelf().write(name, from.shelf().read_encoded(name));
}

}  // namespace

// All is first copied beside the output, so a full disk leaves that as it was. Nothing is ever taken out of it again,
// since another merge may be counting on it.
size_t merge_bundles(const std::string& output_name, const Strings& input_names, const Poll& poll) {
  std::vector<Bundle> inputs;
  for (const std::string& folder : input_names) inputs.push_back(whole_bundle(folder, poll));
  const Bundle output((user_path(output_name) / "").parent_path());
  output.read_index_if_any();
  const bool is_new = !fs::exists(output.folder());
  fs::create_directories(output.folder().parent_path());
  const PrivateFolder staging({is_new ? output.folder().parent_path() : output.folder()});
  const Bundle staged(staging.path() / "bundle");

  std::set<EntryName> added;
  for (const Bundle& input : inputs) {
    for (const EntryName& name : input.shelf().all()) {
      poll();
      const bool is_there = catch_status([&] { output.read(name); }, [](const char*) {}) == OPL_OK;
      if (!is_there && added.insert(name).second) staged.shelf().write(name, input.shelf().read_encoded(name));
    }
  }
  // A new bundle appears whole or not at all, unless another process makes it first.
  if (is_new) add_indexes(inputs, staged, poll);
  if (!is_new || ::rename(staged.folder().c_str(), output.folder().c_str()) != 0) {
    for (const EntryName& name : added) move_artifact(name, staged, output);
    add_indexes(inputs, output, poll);
  }
  ++epoch;
  return added.size();
}

}  // namespace opl
