#include "build/compile.h"

#include <chrono>
#include <cstring>

#include "build/worker_protocol.h"
#include "support/install.h"
#include "support/process.h"
#include "support/settings.h"

namespace opl {
namespace {

// Only what a compiler needs in order to start, and nothing that could change its output.
Strings worker_environment(const fs::path& folder) {
  Strings variables{"LC_ALL=C", "SOURCE_DATE_EPOCH=0", cat("TMPDIR=", folder)};
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "HOME"}) {
    if (const std::string value = environment(name); !value.empty()) variables.push_back(cat(name, '=', value));
  }
  return variables;
}

Command worker_command(const Recipe& recipe, const Target& target, bool exact, const Toolchain& toolchain,
                       const fs::path& folder) {
  const Step& step = *recipe.variant.step;
  Strings words{installed_worker(),
                target.plugin->path(),
                folder,
                "kind=" + step.kind,
                "target=" + target.name,
                cat("exact=", int{exact}),
                "locator=" + toolchain.locator,
                "key=" + recipe.key,
                "source=" + recipe.snapshot->source(),
                "entry=" + recipe.entry};
  for (const std::string& dir : recipe.snapshot->include_dirs()) words.push_back("include_dir=" + dir);
  for (const std::string& define : recipe.defines) words.push_back("define=" + define);
  for (const std::string& flag : step.flags) words.push_back("flag=" + flag);
  return {words, worker_environment(folder), /*own_group=*/true};
}

}  // namespace

Artifact compile(const Recipe& recipe, const Target& target, bool exact, const Toolchain& toolchain, const Poll& poll) {
  std::vector<fs::path> parents = temporary_folders();
  if (const fs::path cache = cache_folder(); !cache.empty()) parents.push_back(cache);
  const PrivateFolder folder(parents);
  recipe.snapshot->write(folder.path());

  const std::string subject = cat(recipe.variant.label(), " for ", target.text());
  const int64_t seconds = compile_timeout_seconds();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  const Outcome outcome = run(worker_command(recipe, target, exact, toolchain, folder.path()), [&] {
    poll();
    if (std::chrono::steady_clock::now() < deadline) return;
    fail(OPL_COMPILE_ERROR, toolchain.path, " did not finish ", subject, " in ", seconds,
         " s (OPLOADER_COMPILE_TIMEOUT)");
  });

  const auto field = [&](const char* name) { return try_read_file(folder.path() / kReplyFolder / name); };
  const std::optional<int64_t> status = parse_integer(field(kStatusField).value_or(""));
  if (!status) {
    fail(OPL_COMPILE_ERROR, "the worker that compiled ", subject, " with ", toolchain.path, ' ',
         outcome.failure.empty() ? "ended without a result" : outcome.failure, '\n',
         recipe.snapshot->with_real_paths(outcome.output));
  }
  if (*status != OPL_OK) {
    const auto kind = *status == OPL_ARGUMENT_ERROR ? OPL_NOT_AVAILABLE : static_cast<OplStatus>(*status);
    fail(kind, "cannot compile ", subject, ": ",
         trim(recipe.snapshot->with_real_paths(field("error").value_or("") + outcome.output)));
  }

  Artifact artifact;
  artifact.key = recipe.key;
  artifact.target = cat(target.plugin->name(), ':', field("target").value_or(target.name));
  artifact.toolchain = toolchain.id;
  artifact.compiler = field("version").value_or("");
  artifact.label = recipe.variant.label();
  artifact.metadata = field("metadata").value_or("");
  artifact.code = read_file(folder.path() / kReplyFolder / "code");
  artifact.set_inputs(recipe.inputs());
  if (const auto bytes = field("signature")) {
    artifact.signature.emplace(bytes->size() / sizeof(OplParamType));
    bytes->copy(reinterpret_cast<char*>(artifact.signature->data()), artifact.signature->size() * sizeof(OplParamType));
  }
  return artifact;
}

}  // namespace opl
