#include "api/boundary.h"

using namespace opl;

namespace {

template <class Action>
OplStatus on_device(OplDevice device, const OplCaller* given, Action action) {
  return at_boundary("", [&] {
    const WholeCaller whole(given);
    const OplCaller& caller = *whole;
    PluginRegistry& plugins = Runtime::get().plugins;
    const Plugin& plugin = plugins.for_tensors(device.type, caller.backend ? caller.backend : "", plugins.open_names());
    if (const int count = plugin.device_count(); device.id < 0 || device.id >= count)
      fail(OPL_ARGUMENT_ERROR, "there is no device ", device.id, ": the ", plugin.name(), " backend has ", count);
    action(plugin, caller.stream);
  });
}

OplStatus copy(OplMemoryOp op, OplDevice device, void* to, const void* from, size_t bytes, const OplCaller* caller) {
  return on_device(device, caller, [&](const Plugin& plugin, void* stream) {
    if (bytes == 0) return;
    plugin.sync(device.id, stream);
    plugin.memory(op, device.id, stream, required(to, "to"), required(from, "from"), bytes);
  });
}

}  // namespace

OplStatus opl_allocate(OplDevice device, size_t bytes, const OplCaller* caller, void** memory) {
  return on_device(device, caller, [&](const Plugin& plugin, void* stream) {
    void*& result = *required(memory, "memory");
    result = bytes == 0 ? nullptr : plugin.memory(OPL_MEMORY_ALLOCATE, device.id, stream, nullptr, nullptr, bytes);
  });
}

OplStatus opl_release(OplDevice device, void* memory, const OplCaller* caller) {
  return on_device(device, caller, [&](const Plugin& plugin, void* stream) {
    if (memory) plugin.memory(OPL_MEMORY_FREE, device.id, stream, memory, nullptr, 0);
  });
}

OplStatus opl_upload(OplDevice device, void* to, const void* from, size_t bytes, const OplCaller* caller) {
  return copy(OPL_MEMORY_UPLOAD, device, to, from, bytes, caller);
}

OplStatus opl_download(OplDevice device, void* to, const void* from, size_t bytes, const OplCaller* caller) {
  return copy(OPL_MEMORY_DOWNLOAD, device, to, from, bytes, caller);
}

OplStatus opl_synchronize(OplDevice device, const OplCaller* caller) {
  return on_device(device, caller, [&](const Plugin& plugin, void* stream) { plugin.sync(device.id, stream); });
}
