#include "support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "support/files.h"

namespace opl {
namespace {

constexpr int kPollMilliseconds = 50;
constexpr size_t kMostOutput = size_t{256} << 10;

class Child {
 public:
  Child(const Command& command, const File& output) : own_group_(command.own_group) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output.descriptor(), STDOUT_FILENO);
    if (!command.shows_output) posix_spawn_file_actions_adddup2(&files, output.descriptor(), STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    // Ignored and blocked signals would be inherited, and a compiler that ignores SIGCHLD cannot wait for its parts.
    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | (own_group_ ? POSIX_SPAWN_SETPGROUP : 0));

    const auto words = c_list(command.words);
    const auto variables = c_list(command.environment);
    const int error = posix_spawn(&pid_, words[0], &files, &attributes, const_cast<char**>(words.data()),
                                  command.environment.empty() ? environ : const_cast<char**>(variables.data()));
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    if (error != 0) fail(OPL_SYSTEM_ERROR, "cannot run ", command.words[0], ": ", system_message(error));
  }
  Child(const Child&) = delete;

  ~Child() {
    if (own_group_ || !ended_) ::kill(own_group_ ? -pid_ : pid_, SIGKILL);
    wait(0);
  }

  // Where SIGCHLD is ignored the status is lost, and reads as success.
  bool wait(int flags) {
    ended_ = ended_ || TEMP_FAILURE_RETRY(::waitpid(pid_, &status_, flags)) != 0;
    return ended_;
  }

  bool killed() const {
    constexpr int kShellsFirstSignalStatus = 129;
    return WIFSIGNALED(status_) || (WEXITSTATUS(status_) >= kShellsFirstSignalStatus && WEXITSTATUS(status_) != 255);
  }

  std::string failure() const {
    if (WIFSIGNALED(status_))
      return cat("was killed by signal ", WTERMSIG(status_), " (", strsignal(WTERMSIG(status_)), ")");
    return WEXITSTATUS(status_) == 0 ? "" : cat("exited with status ", WEXITSTATUS(status_));
  }

 private:
  pid_t pid_ = 0;
  int status_ = 0;
  bool ended_ = false;
  bool own_group_;
};

}  // namespace

Outcome run(const Command& command, const Poll& poll) {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) fail(OPL_SYSTEM_ERROR, "cannot make a pipe: ", system_message(errno));
  const File reader(ends[0]);
  Child child(command, File(ends[1]));
  Outcome outcome;
  // The end of the pipe alone will not do: a compiler's daemon, or a fork of this process, may hold it open.
  for (bool open = true;;) {
    pollfd wanted{open ? reader.descriptor() : -1, POLLIN, 0};
    if (::poll(&wanted, 1, open ? kPollMilliseconds : 0) > 0) {
      char chunk[4096];
      const ssize_t count = TEMP_FAILURE_RETRY(::read(reader.descriptor(), chunk, sizeof chunk));
      open = count > 0;
      if (open && outcome.output.size() < kMostOutput) outcome.output.append(chunk, count);
    } else if (child.wait(WNOHANG)) {
      break;
    } else if (!open) {
      ::usleep(100);
    }
    if (poll) poll();
  }
  outcome.failure = child.failure();
  outcome.killed = child.killed();
  return outcome;
}

std::string shell_text(const Strings& words) {
  const auto plain = [](char c) { return is_word_character(c) || std::strchr("+,-./:=@", c); };
  Strings quoted;
  for (const std::string& word : words) {
    const bool bare = !word.empty() && std::all_of(word.begin(), word.end(), plain);
    quoted.push_back(bare ? word : cat('\'', replace_all(word, "'", "'\\''"), '\''));
  }
  return join(quoted, " ");
}

fs::path find_program(const std::string& name) {
  const auto runs = [](const fs::path& path) { return ::access(path.c_str(), X_OK) == 0 && is_file(path); };
  if (name.starts_with("~/")) return find_program(user_path(name));
  if (name.find('/') != std::string::npos) return runs(name) ? fs::absolute(name) : fs::path();
  for (const fs::path folder : split(environment("PATH"), ':')) {
    if (runs(folder / name)) return fs::absolute(folder / name);
  }
  return {};
}

}  // namespace opl
