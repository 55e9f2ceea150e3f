#pragma once

#include <map>
#include <memory>

#include "plugin/plugin.h"

namespace opl {

// Finds plugins by name, and opens each only when it is first wanted.
class PluginRegistry {
 public:
  struct Found {
    std::string name;
    const Plugin* plugin = nullptr;
    Strings passed_over;  // why each earlier file of this name was
  };

  static std::vector<fs::path> folders();

  Found find(const std::string& name);
  std::vector<Found> all();
  // Of every plugin that has any. Starts their drivers.
  std::vector<Device> devices();
  // Fails with where it looked.
  const Plugin& get(const std::string& name);
  // From text such as "cpu:x86-64-v3".
  Target target(const std::string& text);
  // The plugin whose tensors have this DLPack device type. Those `likely` are asked first, so that others stay shut.
  const Plugin& owner(int32_t device_type, const Strings& likely);
  // The same, unless the caller has named a backend.
  const Plugin& for_tensors(int32_t device_type, std::string_view backend, const Strings& likely);
  Strings open_names() const;

 private:
  std::map<std::string, Found> open_;
  std::vector<std::unique_ptr<Plugin>> plugins_;
};

}  // namespace opl
