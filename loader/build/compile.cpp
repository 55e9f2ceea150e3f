#include "build/compile.h"

#include <algorithm>

#include "build/compile_errors.h"
#include "build/files_read.h"
#include "variant/macro_scan.h"
#include "variant/source_text.h"

namespace opl {
namespace {

constexpr int kMostTriesAmidEdits = 3;

// The manifest's defines, and those among its flags, as a source would have them.
Strings define_directives(const Recipe& recipe) {
  Strings defines = recipe.defines;
  const Strings& flags = recipe.variant.step->flags;
  for (size_t i = 0; i < flags.size(); ++i) {
    if (flags[i].starts_with("-D"))
      defines.push_back(flags[i] == "-D" && i + 1 < flags.size() ? flags[i + 1] : flags[i].substr(2));
  }
  for (std::string& define : defines) {
    if (const size_t equals = define.find('='); equals != std::string::npos) define[equals] = ' ';
    define.insert(0, "#define ");
  }
  return defines;
}

// The compiler works on a private copy, so that the code is of the very bytes that the key covers. A walk decides what
// that holds. If the compiler's report shows that it would have found more among the user's files, it runs again.
class Compilation {
 public:
  Compilation(const Recipe& recipe, const BuildOrder& order, const Poll& poll)
      : recipe_(recipe),
        order_(order),
        poll_(poll),
        subject_(cat(recipe.variant.label(), " for ", order.plugin.with_backend(order.build_target))),
        inputs_(recipe.inputs()),
        walk_(recipe.sources->tree(), recipe.source->search, IncludeWalk::Reach::Everything) {}

  Artifact run() {
    if (walk_.has_computed_include()) follow_macros();
    refuse_what_cannot_be_followed();
    const size_t first_for_system = walk_.probes().size();
    const IncludeWalk keyed(recipe_.sources->tree(), recipe_.source->search, IncludeWalk::Reach::EachFile);
    for (int tries = 0; tries < kMostTriesAmidEdits;) {
      const PrivateCopy copy(walk_);
      const size_t copied = walk_.own_entries().size();
      leave_in_place(versioned_aliases());
      const int64_t started = now_exactly();
      const WorkerResult result = run_compiler(copy);
      if (result.status != OPL_OK) {
        const std::set<std::string> missing = names_not_found(result.output);
        walk_.include_by_macro(missing);
        walk_.include_from_outside(missing);
        if (walk_.entries_needed() <= copied) fail_with(result, copy);
        continue;
      }
      const FilesRead read(result, copy);
      follow_what_was_read(read);
      if (leave_in_place(read.reached_from_outside(walk_)) || walk_.entries_needed() > copied) continue;
      refuse_stray_header(read);
      check_files_in_place();
      Artifact artifact = artifact_from(result.reply);
      const int64_t changed = read.add_dependencies(walk_, keyed, first_for_system, artifact);
      if (changed <= started || changed > now_exactly()) return artifact;
      ++tries;
    }
    fail(OPL_COMPILE_ERROR, "cannot compile ", subject_, ": the compiler or its headers keep changing; try again");
  }

 private:
  // Until the headers that it finds bring no new macros.
  void follow_macros() {
    macros_.add(define_directives(recipe_));
    do {
      const std::vector<const SourceFile*> files = walk_.files(/*versioned_too=*/true);
      for (; scanned_for_macros_ < files.size(); ++scanned_for_macros_)
        macros_.add(SourceText(files[scanned_for_macros_]->text).directives);
      walk_.include_by_macro(macros_.header_names());
    } while (scanned_for_macros_ < walk_.files(/*versioned_too=*/true).size());
  }

  void refuse_what_cannot_be_followed() const {
    MacroScan own_macros;
    own_macros.add(define_directives(recipe_));
    for (const SourceFile* file : walk_.files(/*versioned_too=*/false)) {
      if (walk_.has_own_computed_include()) own_macros.add(SourceText(file->text).directives);
      for (const char* directive : {".incbin \\\"/", ".include \\\"/"}) {
        if (file->text.find(directive) != std::string::npos)
          refuse(
              "its assembly reads a file by its absolute path, which the cache's key does not cover; put the data in a "
              "header");
      }
    }
    if (const std::string macro = own_macros.assembled_question(); !macro.empty()) {
      refuse(cat("the macro ", macro, " puts a name together for __has_include, so oploader cannot tell which file ",
                 "decides the answer; define the whole name, in quotes"));
    }
  }

  void follow_what_was_read(const FilesRead& read) {
    walk_.include_from_outside(read.asked_by_system());
    walk_.include_by_macro(read.names_found());
    if (walk_.has_computed_include() || read.system_computes_includes()) follow_macros();
    if (read.system_computes_includes()) walk_.include_from_outside(macros_.header_names());
  }

  std::set<SourceTree::Identity> versioned_aliases() const {
    std::set<SourceTree::Identity> versioned;
    for (const IncludeWalk::Probe& probe : walk_.probes()) {
      if (probe.entry && walk_.search().is_versioned(probe.location)) versioned.insert(probe.entry->identity);
    }
    return read_once_among(versioned, walk_);
  }

  // A copy of a header that is also reached where it lies would be read a second time. Returns whether any is new.
  bool leave_in_place(const std::set<SourceTree::Identity>& files) {
    const size_t before = in_place_.size();
    in_place_.insert(files.begin(), files.end());
    return in_place_.size() != before;
  }

  void check_files_in_place() const {
    for (const auto& [edge, entry] : walk_.own_entries()) {
      if (in_place_.contains(entry->identity) && try_read_file(entry->path) != walk_.file(*entry).text)
        recipe_.sources->fail_as_changed(entry->path);
    }
  }

  // Only a macro can lead there. A bundle could not tell when such a file changes.
  void refuse_stray_header(const FilesRead& read) const {
    if (!walk_.has_own_computed_include()) return;
    std::string stray = read.stray_header();
    for (const std::string& name : read.has_list_of_headers() ? std::set<std::string>{} : macros_.header_names()) {
      if (name.starts_with('/') && has_header_extension(name) && is_file(name)) stray = name;
    }
    if (stray.empty()) return;
    refuse(cat("it includes ", stray,
               ", which the cache's key does not cover; list its folder in include_dirs and include it by name"));
  }

  [[noreturn]] void refuse(const std::string& why) const {
    fail_for_good(OPL_COMPILE_ERROR, "cannot compile ", subject_, ": ", why);
  }

  WorkerResult run_compiler(const PrivateCopy& copy) const {
    const auto prepare = [&](const fs::path& folder) {
      copy.write(folder, in_place_);
      Strings words{cat("plugin=", order_.plugin.path()),
                    "kind=" + recipe_.variant.step->kind,
                    "target=" + order_.build_target,
                    cat("exact=", int{order_.exact}),
                    "locator=" + order_.toolchain.locator,
                    "key=" + recipe_.key,
                    "source=" + copy.source(),
                    "entry=" + recipe_.entry};
      for (const std::string& dir : copy.include_dirs()) words.push_back("include_dir=" + dir);
      for (const std::string& define : recipe_.defines) words.push_back("define=" + define);
      for (const std::string& flag : recipe_.variant.step->flags) words.push_back("flag=" + flag);
      return words;
    };
    return run_worker({subject_, order_.toolchain.path, prepare}, poll_);
  }

  [[noreturn]] void fail_with(const WorkerResult& result, const PrivateCopy& copy) const {
    // The plugin does not know the target.
    const OplStatus status = result.status == OPL_ARGUMENT_ERROR ? OPL_NOT_AVAILABLE : result.status;
    const bool lasts = status == OPL_COMPILE_ERROR && !result.reply.all("lasts").empty();
    throw Error(
        status,
        cat("cannot compile ", subject_, ": ", plain_cause(copy.with_real_paths(result.output), recipe_, walk_)),
        lasts);
  }

  Artifact artifact_from(const Reply& reply) const {
    Artifact artifact;
    artifact.key = recipe_.key;
    artifact.target =
        order_.plugin.with_backend(reply.all("target").empty() ? order_.build_target : reply.get("target"));
    artifact.toolchain = order_.toolchain.id;
    artifact.compiler = reply.get("version");
    artifact.code_version = order_.plugin.code_version();
    artifact.label = recipe_.variant.label();
    artifact.variables = find_variable_uses(recipe_);
    artifact.metadata = reply.get("metadata");
    artifact.code = reply.get("code");
    artifact.aliases = recipe_.source->snapshot.aliases;
    artifact.set_inputs(inputs_);
    for (const std::string& bytes : reply.all("signature")) {
      artifact.signature.emplace(bytes.size() / sizeof(OplParamType));
      std::copy_n(bytes.data(), artifact.signature->size() * sizeof(OplParamType),
                  reinterpret_cast<char*>(artifact.signature->data()));
    }
    return artifact;
  }

  const Recipe& recipe_;
  const BuildOrder& order_;
  const Poll& poll_;
  std::string subject_;
  Inputs inputs_;
  IncludeWalk walk_;
  MacroScan macros_;
  std::set<SourceTree::Identity> in_place_;
  size_t scanned_for_macros_ = 0;
};

}  // namespace

Artifact compile(const Recipe& recipe, const BuildOrder& order, const Poll& poll) {
  return Compilation(recipe, order, poll).run();
}

VariableUses find_variable_uses(const Recipe& recipe) {
  const IncludeWalk walk(recipe.sources->tree(), recipe.source->search, IncludeWalk::Reach::EachFile);
  std::vector<const SourceFile*> files = walk.files(/*versioned_too=*/false);
  const SourceFile defines(join(define_directives(recipe), "\n"));
  files.push_back(&defines);
  return find_variable_uses(files, recipe.entry);
}

}  // namespace opl
