#include "plugin/plugin.h"

#include <algorithm>
#include <cstring>

#include "support/hash.h"
#include "support/library.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/state_lock.h"

namespace opl {
namespace {

constexpr OplHost kHost{
    sizeof(OplHost),
    [](OplLogLevel level, const char* message) { catch_status([&] { log(level, message); }, [](const char*) {}); },
    [](const char* name) {
      thread_local std::string value;
      value = setting(name);
      return value.c_str();
    },
};

template <class Named>
std::vector<Named> named_list(const Named* list) {
  std::vector<Named> items;
  while (list && list->name) items.push_back(*list++);
  return items;
}

}  // namespace

std::string Target::text() const { return plugin->with_backend(name); }

std::optional<std::string> Target::without_backend(const std::string& text) const {
  const std::string prefix = plugin->with_backend("");
  return text.starts_with(prefix) ? std::optional(text.substr(prefix.size())) : std::nullopt;
}

int Target::rank_of(const std::string& built) const {
  const std::optional<std::string> own = without_backend(built);
  return own ? plugin->rank(*own, name) : 0;
}

Plugin::Plugin(const fs::path& path) : path_(path) {
  decltype(&oploader_plugin) entry = nullptr;
  Library(path).get("oploader_plugin", entry);
  const OplPlugin* given = entry();
  if (!given) fail(OPL_NOT_AVAILABLE, path, " returned no table");
  // What an older plugin lacks stays null.
  std::memcpy(&table_, given, std::clamp(given->size, offsetof(OplPlugin, name), sizeof table_));
  if (table_.abi_version != OPL_PLUGIN_ABI_VERSION) {
    fail(OPL_NOT_AVAILABLE, path, " has plugin ABI version ", table_.abi_version, ", but this oploader has version ",
         int{OPL_PLUGIN_ABI_VERSION}, "; install a matching plugin");
  }
  const OplPlugin& t = table_;
  const bool complete = t.name && t.evidence && t.open && t.claim && t.survey && t.devices && t.device && t.target &&
                        t.rank && t.toolchain && t.compile && t.load && t.launch && t.memory && t.sync;
  if (!complete) fail(OPL_NOT_AVAILABLE, path, " leaves entries of the plugin table out");
  name_ = t.name;
  kinds_ = named_list(t.kinds);
  launch_keys_ = named_list(t.settings);
  t.open(&kHost);
}

void Plugin::configure() const {
  Reply reply;
  if (table_.configure) reply.check(table_.configure(&reply));
}

OplClaim Plugin::claim(int32_t device_type, std::string& reason) const {
  Reply reply;
  const OplClaim claim = table_.claim(device_type, &reply);
  reason = reply.get("reason");
  return claim;
}

std::vector<Target> Plugin::survey() const {
  Reply reply;
  reply.check(table_.survey(&reply));
  std::vector<Target> targets;
  for (const std::string& name : reply.all("target")) targets.push_back(target(name));
  return targets;
}

int Plugin::device_count() const {
  const NoFork no_fork;
  Reply reply;
  int32_t count = 0;
  int32_t current = 0;
  reply.check(table_.devices(&count, &current, &reply));
  return count;
}

std::vector<Device> Plugin::devices() const {
  const int count = device_count();
  std::vector<Device> devices;
  devices.reserve(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) devices.push_back(device(ordinal));
  return devices;
}

Device Plugin::current_device() const {
  const NoFork no_fork;
  Reply reply;
  int32_t count = 0;
  int32_t current = 0;
  reply.check(table_.devices(&count, &current, &reply));
  return device(current);
}

Device Plugin::device(int ordinal) const {
  const NoFork no_fork;
  Reply reply;
  OplFacts facts{};
  reply.check(table_.device(ordinal, &facts, &reply));
  const std::string build_target = reply.get(reply.get("build").empty() ? "target" : "build");
  return {{this, reply.get("target"), facts, build_target}, ordinal, reply.get("name")};
}

Target Plugin::target(const std::string& name) const {
  Reply reply;
  OplFacts facts{};
  reply.check(table_.target(lower(name).c_str(), &facts, &reply));
  return {this, reply.get("target"), facts, reply.get("target")};
}

Toolchain Plugin::toolchain(const std::string& kind, const std::string& target) const {
  const NoFork no_fork;
  Reply reply;
  reply.check(table_.toolchain(kind.c_str(), target.c_str(), &reply));
  const std::string id = digest_list({reply.get("id"), cat(code_version())}).substr(0, Toolchain::kIdLength);
  return {id, reply.get("path"), reply.get("locator"), reply.all("question")};
}

void* Plugin::load(const OplCode& code) const {
  const NoFork no_fork;
  Reply reply;
  void* kernel = nullptr;
  reply.check(table_.load(&code, &kernel, &reply));
  return kernel;
}

std::string Plugin::find(const OplCode& code) const {
  Reply reply;
  if (table_.find) reply.check(table_.find(&code, &reply));
  return reply.get("path");
}

Reply Plugin::assumptions(int device) const {
  Reply reply;
  if (table_.assumptions) reply.check(table_.assumptions(device, &reply));
  return reply;
}

void* Plugin::memory(OplMemoryOp op, int device, void* stream, void* to, const void* from, size_t bytes) const {
  Reply reply;
  reply.check(table_.memory(op, device, stream, &to, from, bytes, &reply));
  return to;
}

void Plugin::sync(int device, void* stream) const {
  Reply reply;
  reply.check(table_.sync(device, stream, &reply));
}

}  // namespace opl
