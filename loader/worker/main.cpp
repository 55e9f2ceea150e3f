// Runs one compile. A compiler library may crash, exit, take global locks or start a driver; here that harms no one.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <mutex>
#include <thread>

#include "build/worker_protocol.h"
#include "plugin/plugin.h"
#include "support/process.h"
#include "worker/opened_files.h"

namespace opl {
namespace {

// Taken for good by whichever thread ends the process, since a stopped compiler also lets the main thread finish.
std::mutex ending;

// If the host dies, nobody else is left to stop the compiler and remove the folder.
void clean_up_after_host(const fs::path& folder) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  std::thread([=] {
    int signal = 0;
    sigwait(&signals, &signal);
    ending.lock();
    const bool leads_group = getpgrp() == getpid();
    if (leads_group) kill(0, SIGTERM);
    std::error_code error;
    for (int tries = 0; tries < 3 && fs::exists(folder, error); ++tries) fs::remove_all(folder, error);
    kill(leads_group ? 0 : getpid(), SIGKILL);
  }).detach();
}

void close_inherited_files() {
  for (const std::string& name : list_folder("/proc/self/fd")) {
    if (const int64_t descriptor = parse_integer(name).value_or(0); descriptor > STDERR_FILENO)
      close(static_cast<int>(descriptor));
  }
}

OplStatus compile(const Reply& request, Reply& reply) {
  const Plugin plugin(request.get("plugin"));
  const Strings texts[] = {request.all("include_dir"), request.all("define"), request.all("flag")};
  const std::vector<const char*> lists[] = {c_list(texts[0]), c_list(texts[1]), c_list(texts[2])};
  const std::string kind = request.get("kind");
  const std::string target = request.get("target");
  const std::string locator = request.get("locator");
  const std::string key = request.get("key");
  const std::string source = request.get("source");
  const std::string entry = request.get("entry");
  const OplBuild build{.size = sizeof(OplBuild),
                       .kind = kind.c_str(),
                       .target = target.c_str(),
                       .exact = request.get("exact") == "1" ? 1 : 0,
                       .locator = locator.c_str(),
                       .key = key.c_str(),
                       .source = source.c_str(),
                       .entry = entry.c_str(),
                       .include_dirs = lists[0].data(),
                       .defines = lists[1].data(),
                       .flags = lists[2].data()};
  start_noting_opened_files();
  const OplStatus status = plugin.compile(build, reply);
  for (const auto& [path, found] : opened_files()) reply.fields.emplace_back(found ? "header" : "missing file", path);
  return status;
}

// A wrapper that does not understand the question still shows, by its complaint, what is behind it.
OplStatus ask(const Strings& question, Reply& reply) {
  const Outcome outcome = run({question});
  if (!outcome.killed) {
    reply.fields.emplace_back("answer", outcome.output);
    return OPL_OK;
  }
  reply.fields.emplace_back("error", cat("the compiler ", outcome.failure, '\n', trim(outcome.output),
                                         "\nThe command, which asks what it is: ", shell_text(question)));
  return OPL_COMPILE_ERROR;
}

void work(const Strings& words) {
  if (words.size() < 3 || !fs::path(words[1]).filename().native().starts_with(PrivateFolder::kPrefix)) {
    fail(OPL_ARGUMENT_ERROR, "this program is run by the oploader library, not by hand");
  }
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  close_inherited_files();
  clean_up_after_host(words[1]);
  fs::current_path(words[1]);
  Reply request;
  for (size_t i = 2; i < words.size(); ++i) {
    const size_t equals = words[i].find('=');
    request.fields.emplace_back(words[i].substr(0, equals), words[i].substr(equals + 1));
  }
  Reply reply;
  const Strings question = request.all("question");
  const OplStatus status = question.empty() ? compile(request, reply) : ask(question, reply);
  reply.fields.emplace_back(kStatusField, cat(int{status}));
  write_file(kReplyFile, encode_reply(reply));
}

}  // namespace
}  // namespace opl

int main(int argc, char** argv) {
  const OplStatus status = opl::catch_status(
      [&] {
        opl::work({argv, argv + argc});
      },
      [](const char* message) { std::fprintf(stderr, "%s\n", message); });
  opl::ending.lock();
  // A compiler library's destructors take milliseconds and do nothing that matters.
  _exit(status);
}
