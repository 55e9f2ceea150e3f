#pragma once

#include <string>
#include <vector>

#include "plugin/reply.h"
#include "support/files.h"

namespace opl {

class Plugin;

// What code is built for: a device, or the name of one.
struct Target {
  const Plugin* plugin = nullptr;
  std::string name;  // without the backend
  OplFacts facts{};
  std::string general{};  // if not empty, what the JIT builds for it

  std::string text() const;
  Target for_building() const { return {plugin, general.empty() ? name : general, facts}; }
};

struct Device {
  Target target;
  int ordinal = 0;
  std::string name;
};

struct Toolchain {
  std::string id;  // covers the plugin's recipe too
  std::string path;
  std::string locator;
};

// The one caller of the plugin ABI. Failures become Errors.
class Plugin {
 public:
  // Refuses a file that is not a plugin of this ABI version.
  explicit Plugin(const fs::path& path);

  const std::string& name() const { return name_; }
  const fs::path& path() const { return path_; }
  std::string evidence() const { return table_.evidence; }
  bool has_host_memory() const { return (table_.flags & OPL_PLUGIN_HOST_MEMORY) != 0; }
  int32_t device_type() const { return table_.device_type; }
  const std::vector<OplKind>& kinds() const { return kinds_; }
  const std::vector<OplSetting>& settings() const { return settings_; }
  Strings options() const { return from_c_list(table_.options); }

  std::string sdk() const { return table_.sdk ? table_.sdk : ""; }
  Strings probes() const { return from_c_list(table_.probes); }

  void configure() const;
  OplClaim claim(int32_t device_type, std::string& reason) const;
  std::vector<Target> survey() const;
  int device_count() const;
  std::vector<Device> devices() const;
  Device current_device() const;
  Device device(int ordinal) const;
  Target target(const std::string& name) const;
  int rank(const std::string& built, const std::string& device) const {
    return table_.rank(built.c_str(), device.c_str());
  }
  Toolchain toolchain(const std::string& kind, const std::string& target) const;
  OplStatus compile(const OplBuild& build, Reply& reply) const { return table_.compile(&build, &reply); }
  void* load(const OplCode& code) const;
  std::string find(const OplCode& code) const;
  Reply assumptions(int device) const;
  void launch(void* kernel, OplLaunch& launch) const {
    Reply reply;
    reply.check(table_.launch(kernel, &launch, &reply));
  }
  void* memory(OplMemoryOp op, int device, void* stream, void* to, const void* from, size_t bytes) const;
  void sync(int device, void* stream) const;

 private:
  fs::path path_;
  std::string name_;
  OplPlugin table_{};
  std::vector<OplKind> kinds_;
  std::vector<OplSetting> settings_;
};

}  // namespace opl
