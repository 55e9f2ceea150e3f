#include "client.h"
#include "support/process.h"
#include "terminal.h"

namespace opl::cli {
namespace {

std::string fill_placeholders(const Options& options) {
  const bool has_target = options.source.find("{target}") != std::string::npos;
  const bool has_digest = options.source.find("{digest}") != std::string::npos;
  if (!has_target && !has_digest) return options.source;
  if (has_digest && options.op_set.empty()) fail(OPL_ARGUMENT_ERROR, "{digest} needs --opset");
  const Json facts = run_task("digest", options, {{"targets", options.targets}});
  if (has_target && facts["targets"].size() != 1)
    fail(OPL_ARGUMENT_ERROR, "{target} could be any of ", text(facts["targets"]), "; choose one with --target");
  const std::string target = has_target ? replace_all(text(facts["targets"][0]), ":", "-") : "";
  return replace_all(replace_all(options.source, "{target}", target), "{digest}", text(facts["digest"]));
}

// A URL may carry a password in front of its host, and a signature in its query.
std::string without_secrets(const std::string& source) {
  const size_t scheme_end = source.find("://");
  if (scheme_end == std::string::npos) return source;
  const std::string rest = source.substr(scheme_end + 3);
  std::string shown = rest.substr(0, rest.find_first_of("?#"));
  const size_t at = rest.rfind('@', shown.size());
  const size_t colon = rest.find(':');
  // A password that was not percent-encoded may itself hold a slash or a question mark.
  const bool may_have_password = colon < rest.find('/') && rest.find('@', colon) != std::string::npos;
  if (at != std::string::npos && (may_have_password || at < rest.find('/'))) shown.erase(0, at + 1);
  if (may_have_password && rest.rfind('@') > rest.find_first_of("?#")) shown = "...";
  return cat(source.substr(0, scheme_end + 3), shown);
}

// Python's standard library does the TLS, proxies and tar, so that nothing else here needs network code.
fs::path unpack(const std::string& source, const Options& options, const fs::path& staging) {
  const std::string chosen = environment("OPLOADER_PYTHON");
  const fs::path python = find_program(chosen.empty() ? "python3" : chosen);
  if (python.empty()) fail(OPL_SYSTEM_ERROR, "fetching an archive needs python3 on PATH, or OPLOADER_PYTHON");
  Command command{
      {python, "-I", shipped_file("fetch.py"), source, staging, lower(options.sha256), cat(options.timeout)}};
  command.shows_output = true;
  const Outcome outcome = run(command, throw_if_interrupted);
  throw_if_interrupted();
  if (!outcome.failure.empty())
    fail(OPL_SYSTEM_ERROR, "cannot fetch ", without_secrets(source), ": ",
         outcome.output.empty() ? "python " + outcome.failure : outcome.output);
  return outcome.output;
}

// Beside the destination if that can be, since /tmp may be small.
std::vector<fs::path> staging_places(const fs::path& destination) {
  std::vector<fs::path> places = temporary_folders();
  places.insert(places.begin(), (user_path(destination) / "").parent_path().parent_path());
  return places;
}

}  // namespace

Exit bundle_fetch(const Options& options) {
  std::string source = fill_placeholders(options);
  if (source.starts_with('~')) source = user_path(source);
  const bool is_hash =
      options.sha256.size() == 64 && lower(options.sha256).find_first_not_of("0123456789abcdef") == std::string::npos;
  if (!options.sha256.empty() && !is_hash) fail(OPL_ARGUMENT_ERROR, "--sha256 takes 64 hex digits");
  if (source.find("://") != std::string::npos && !is_hash)
    fail(OPL_ARGUMENT_ERROR, "a URL needs --sha256, since a bundle is code");
  if (is_folder(source) && is_hash)
    fail(OPL_ARGUMENT_ERROR, "--sha256 checks an archive, but ", source, " is a folder");

  const PrivateFolder staging(staging_places(options.bundle));
  Options merge = options;
  merge.inputs = {is_folder(source) ? source : unpack(source, options, staging.path()).native()};
  if (!options.op_set.empty()) {
    const Json artifacts = run_task("bundle verify", options, {{"bundle", merge.inputs[0]}})["artifacts"];
    const auto stale = std::count_if(artifacts.begin(), artifacts.end(),
                                     [](const Json& artifact) { return artifact["status"] == "stale"; });
    if (stale != 0)
      std::fprintf(stderr, "oploader: %s of it will not be used, as the sources differ\n",
                   count_text(stale, "artifact").c_str());
  }
  try {
    return bundle_merge(merge);
  } catch (const Error& error) {
    fail(error.status(), replace_all(error.what(), merge.inputs[0], without_secrets(source)));
  }
}

}  // namespace opl::cli
