#include "build/compile.h"

#include <algorithm>
#include <cerrno>
#include <chrono>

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

// What a compiler quotes from the source does not count.
bool tells_of_full_disk(const std::string& message) {
  const Strings lines = split(message, '\n');
  return std::any_of(lines.begin(), lines.end(), [](const std::string& line) {
    const auto has = [&](const std::string& part) { return line.find(part) != std::string::npos; };
    return (has(system_message(ENOSPC)) || has(system_message(EDQUOT))) && !has("|") && !has("#error") &&
           !has("static assert");
  });
}

// Whatever follows such an error comes from the code that is generated around the entry, and would only confuse.
std::string with_plain_entry_error(const std::string& details, const Recipe& recipe) {
  const Strings lines = split(details, '\n');
  const auto error = std::find_if(lines.begin(), lines.end(),
                                  [](const std::string& line) { return line.find(": error") != line.npos; });
  if (error == lines.end() || error->find("static assert") != error->npos ||
      !error->starts_with("the manifest's entry"))
    return details;
  return cat("the entry '", recipe.variant.step->entry, "' does not name exactly one function of ",
             recipe.snapshot->source(), "; check its spelling, namespace and template arguments\n", *error);
}

Reply run_worker(const Recipe& recipe, const Target& target, bool exact, const Toolchain& toolchain, const Poll& poll,
                 const fs::path& parent) {
  const PrivateFolder folder({parent});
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

  const fs::path reply_file = folder.path() / kReplyFile;
  Reply reply = decode_reply(fs::exists(reply_file) ? read_file(reply_file) : "");
  const std::optional<int64_t> status = parse_integer(reply.get(kStatusField));
  if (status == OPL_OK) return reply;
  const std::string details(trim(recipe.snapshot->with_real_paths(reply.get("error") + outcome.output)));
  if (tells_of_full_disk(details)) fail(OPL_SYSTEM_ERROR, details);
  if (status)
    fail(status == OPL_ARGUMENT_ERROR ? OPL_NOT_AVAILABLE : static_cast<OplStatus>(*status), "cannot compile ", subject,
         ": ", with_plain_entry_error(details, recipe));
  fail(OPL_COMPILE_ERROR, "the worker that compiled ", subject, " with ", toolchain.path, ' ',
       outcome.failure.empty() ? "ended without a result" : outcome.failure, '\n', details);
}

// Tries each temporary folder in turn, since one may be full or failing.
Reply run_worker_somewhere(const Recipe& recipe, const Target& target, bool exact, const Toolchain& toolchain,
                           const Poll& poll) {
  std::vector<fs::path> parents = temporary_folders();
  if (const fs::path cache = cache_folder(); !cache.empty()) parents.push_back(cache);
  std::string failures;
  for (const fs::path& parent : parents) {
    try {
      return run_worker(recipe, target, exact, toolchain, poll, parent);
    } catch (const Error& error) {
      if (error.status() != OPL_SYSTEM_ERROR) throw;
      failures += cat("\n  in ", parent, ": ", error.what());
    } catch (const fs::filesystem_error& error) {
      failures += cat("\n  in ", parent, ": ", error.what());
    }
  }
  fail(OPL_SYSTEM_ERROR, "cannot compile ", recipe.variant.label(),
       " in any temporary folder (TMPDIR chooses the first)", failures);
}

}  // namespace

Artifact compile(const Recipe& recipe, const Target& target, bool exact, const Toolchain& toolchain, const Poll& poll) {
  const Reply reply = run_worker_somewhere(recipe, target, exact, toolchain, poll);
  Artifact artifact;
  artifact.key = recipe.key;
  artifact.target = cat(target.plugin->name(), ':', reply.all("target").empty() ? target.name : reply.get("target"));
  artifact.toolchain = toolchain.id;
  artifact.compiler = reply.get("version");
  artifact.label = recipe.variant.label();
  artifact.metadata = reply.get("metadata");
  artifact.code = reply.get("code");
  artifact.set_inputs(recipe.inputs());
  for (const std::string& bytes : reply.all("signature")) {
    artifact.signature.emplace(bytes.size() / sizeof(OplParamType));
    std::copy_n(bytes.data(), artifact.signature->size() * sizeof(OplParamType),
                reinterpret_cast<char*>(artifact.signature->data()));
  }
  return artifact;
}

}  // namespace opl
