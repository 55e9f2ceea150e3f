#include <CLI/CLI.hpp>

#include "client.h"
#include "oploader/oploader.h"

namespace opl::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", opl_version());
    app_.footer(
        "Exit status: 0 success; 1 something is missing, stale or wrong; 2 bad usage, manifest or record;\n"
        "3 a build failed; 4 a file or download is damaged, or cannot be read or written; 130 interrupted.");
    add_op_set_commands();
    add_bundle_commands();
    add_cache_commands();
    CLI::App* command = app_.add_subcommand("new", "Write a working op set to start from");
    command->add_option("NAME", options_.folder, "Its folder")->required();
    command->callback([this] { action_ = create; });
    refuse_empty_values(app_);
  }

  int run(int argc, char** argv) {
    // The parser would take the next word for its value.
    for (const std::string& word : Strings(argv, argv + argc)) {
      if (word.starts_with("--") && word.find('=') == word.size() - 1)
        fail(OPL_ARGUMENT_ERROR, word.substr(0, word.size() - 1), ": it is empty");
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? kSuccess : kUsage;
    }
    return action_(options_);
  }

 private:
  using Action = Exit (*)(const Options&);

  // An empty value is most often a shell's variable that was never set.
  static void refuse_empty_values(CLI::App& command) {
    for (CLI::Option* option : command.get_options()) {
      if (option->get_expected_min() > 0)
        option->check([](const std::string& value) { return value.empty() ? "it is empty" : ""; });
    }
    for (CLI::App* inner : command.get_subcommands({})) refuse_empty_values(*inner);
  }

  CLI::App* add(CLI::App& parent, const char* name, const char* description, Action action) {
    CLI::App* command = parent.add_subcommand(name, description);
    command->add_flag("--json", options_.json, "Print the report as JSON");
    command->callback([this, action] { action_ = action; });
    return command;
  }

  CLI::Option* add_op_set(CLI::App* command, const char* name = "OPSET") {
    return command->add_option(name, options_.op_set, "An installed op set's name, a manifest or its folder");
  }

  void add_targets(CLI::App* command) {
    command->add_option("--target", options_.targets, "Such as cpu:x86-64-v3 or cuda:sm_90a; may be repeated")
        ->allow_extra_args(false);
  }

  void add_op_set_commands() {
    CLI::App* command =
        add(app_, "inspect", "Show plugins, devices, toolchains and the cache, and where each op's code comes from",
            inspect);
    add_op_set(command);
    add_targets(command);

    command = add(app_, "warm", "Build an op set into the cache or a bundle; needs no device", warm);
    add_op_set(command)->required();
    add_targets(command);
    command
        ->add_option("--from", options_.records,
                     "Build what this record names, not what prebuild does; may be repeated")
        ->allow_extra_args(false);
    command
        ->add_option("--variant", options_.variants,
                     "Also build this one, such as rms_norm.1:T=f32,BLOCK=256; may be repeated")
        ->allow_extra_args(false);
    command->add_option("--bundle", options_.bundle, "Build into this folder");
    command->add_option("--shard", options_.shard, "I/N: do part I of N, counting from 0");
    command->add_option("-j,--jobs", options_.jobs, "Compiles at once")->check(CLI::Range(1, 1024));
    command->add_flag("--check", options_.check, "Build nothing, and fail if anything is missing");
    command->add_flag("--skip-unavailable", options_.skip_unavailable,
                      "Pass over targets that no compiler here can build");
    command->add_option("--commit", options_.commit, "The sources' commit, to note in bundle.json");

    command = add(app_, "verify", "Run every impl on every device, and compare with the CPU impl", verify);
    CLI::Option* op_set = add_op_set(command);
    command->add_option("--op", options_.ops, "Only this op; may be repeated")->allow_extra_args(false)->needs(op_set);
    command
        ->add_option("--plugin", options_.plugin, "Check this plugin instead, and print a report for its maintainers")
        ->excludes(op_set);
  }

  void add_bundle_commands() {
    CLI::App& group = *app_.add_subcommand("bundle", "Look after bundles")->require_subcommand(1);
    CLI::App* fetch = add(group, "fetch", "Install a bundle from a folder, a tar archive or a URL", bundle_fetch);
    fetch->add_option("SOURCE", options_.source, "May hold {target} and {digest}")->required();
    fetch->add_option("--sha256", options_.sha256, "The archive's hash; a URL needs it");
    fetch->add_option("--timeout", options_.timeout, "Seconds that a server may stay silent")
        ->check(CLI::Range(1, 3600));
    for (CLI::App* command :
         {add(group, "list", "Show what a bundle holds", bundle_list),
          add(group, "verify", "Fail if an artifact is damaged, missing or, with --opset, stale", bundle_verify),
          fetch}) {
      command->add_option(command == fetch ? "OUT" : "DIR", options_.bundle, "The bundle's folder")->required();
      add_op_set(command, "--opset");
      add_targets(command);
    }
    CLI::App* merge = add(group, "merge", "Add bundles to another", bundle_merge);
    merge->add_option("OUT", options_.bundle)->required();
    merge->add_option("IN", options_.inputs)->required();
  }

  void add_cache_commands() {
    CLI::App& group = *app_.add_subcommand("cache", "Look after the cache")->require_subcommand(1);
    add(group, "list", "Show what it holds", cache_list);
    add(group, "verify", "Fail if an entry is damaged", cache_verify);
    add(group, "prune", "Remove the least recently used entries until it is within its limit", cache_prune)
        ->add_option("--max-size", options_.max_size, "Another limit, such as 500M");
    add(group, "clear", "Remove every entry", cache_clear);
  }

  CLI::App app_{"Gets a package's custom ops running on whatever device is here.", "oploader"};
  Options options_;
  Action action_ = nullptr;
};

Exit exit_for(OplStatus status) {
  switch (status) {
    case OPL_MANIFEST_ERROR:
    case OPL_ARGUMENT_ERROR:
      return kUsage;
    case OPL_COMPILE_ERROR:
      return kBuildFailed;
    case OPL_SYSTEM_ERROR:
      return kFileFailure;
    case OPL_INTERRUPTED:
      return kInterrupted;
    default:
      return kFound;
  }
}

}  // namespace
}  // namespace opl::cli

int main(int argc, char** argv) {
  using namespace opl::cli;
  catch_interrupts();
  int exit = kSuccess;
  const OplStatus status =
      opl::catch_status([&] { exit = CommandLine().run(argc, argv); },
                        [](const char* message) { std::fprintf(stderr, "oploader: %s\n", message); });
  return status == OPL_OK ? exit : exit_for(status);
}
