#pragma once

#include "commands.h"
#include "support/files.h"
#include "support/json.h"

namespace opl::cli {

// Makes Ctrl-C and SIGTERM end a task in good order.
void catch_interrupts();
void throw_if_interrupted();

// Runs one of the library's tasks on the options' op set, if they name one, with a progress display if asked.
Json run_task(const std::string& task, const Options& options, const Json& request, bool show_progress = false);

// Prints the report if --json was given.
bool printed_as_json(const Options& options, const Json& report);

// A file that is installed with the command.
fs::path shipped_file(const std::string& name);

}  // namespace opl::cli
