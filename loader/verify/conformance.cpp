#include "verify/conformance.h"

#include <sys/utsname.h>

#include <future>
#include <random>

#include "call/arguments.h"
#include "runtime/caller.h"

namespace opl {
namespace {

void expect(bool holds, const std::string& otherwise) {
  if (!holds) fail(OPL_DEVICE_ERROR, otherwise);
}

// Returns the message with which `attempt` fails.
template <class Attempt>
std::string expect_refusal(Attempt attempt, std::optional<OplStatus> wanted = std::nullopt) {
  try {
    attempt();
  } catch (const Error& error) {
    expect(*error.what() != 0, "it fails without a message");
    expect(error.status() == wanted.value_or(error.status()), cat("it fails with the wrong status: ", error.what()));
    return error.what();
  }
  fail(OPL_DEVICE_ERROR, "it is accepted");
}

class Conformance {
 public:
  Conformance(const Plugin& plugin, const OplCaller& caller) : plugin_(plugin), caller_(caller) {}

  ConformanceReport run() {
    check_without_device();
    std::vector<Device> devices;
    check(
        "there is a device",
        [&] {
          devices = plugin_.devices();
          if (devices.empty()) fail(OPL_NOT_AVAILABLE, "the plugin counts none");
          return cat(devices.size(), " x ", devices[0].name, " (", devices[0].target.text(), ')');
        },
        /*may_lack=*/true);
    // The last is the least likely to be the thread's current one.
    if (!devices.empty()) check_device(devices.back(), static_cast<int>(devices.size()));

    utsname system{};
    uname(&system);
    const auto failed = [](const CheckResult& check) { return check.status == Verdict::Failed; };
    return {.ok = std::none_of(checks_.begin(), checks_.end(), failed),
            .version = OPL_VERSION,
            .system = cat(system.sysname, ' ', system.release, ' ', system.machine),
            .plugin = plugin_.name(),
            .path = plugin_.path(),
            .evidence = plugin_.evidence(),
            .devices = devices.size(),
            .checks = checks_};
  }

 private:
  void add(const std::string& name, Verdict status, const std::string& detail) {
    checks_.push_back({name, status, detail});
  }

  // Told beforehand, so that a crash in the vendor's code still shows where it came.
  void announce(const std::string& name) const {
    poll_for_interrupt(caller_)();
    report_progress(caller_, checks_.size(), 0, name);
  }

  // `work` returns what it found. With `may_lack`, what the machine does not have is no failure.
  template <class Work>
  void check(const std::string& name, Work work, bool may_lack = false) {
    announce(name);
    try {
      add(name, Verdict::Passed, work());
    } catch (const Error& error) {
      add(name, may_lack && error.status() == OPL_NOT_AVAILABLE ? Verdict::Skipped : Verdict::Failed, error.what());
    }
  }

  void check_without_device() {
    check("the table names its kinds and its evidence", [&] {
      expect(!plugin_.kinds().empty() && !plugin_.evidence().empty(), "one of them is empty");
      Strings names;
      for (const OplKind& kind : plugin_.kinds()) names.emplace_back(kind.name);
      return join(names);
    });
    check("another vendor's tensors are refused", [&] {
      constexpr int32_t kUnassigned = 9999;
      std::string reason;
      expect(plugin_.claim(kUnassigned, reason) == OPL_CLAIM_NO && !reason.empty(),
             "it claims them, or gives no reason");
      return "";
    });
    check("an unknown target is refused", [&] {
      for (const char* text : {"", "no such target"}) {
        expect_refusal([&] { plugin_.target(text); }, OPL_ARGUMENT_ERROR);
        expect(plugin_.rank(text, text) == 0, cat("rank() accepts '", text, "'"));
      }
      return "";
    });
  }

  void check_device(const Device& device, int count) {
    const Target& target = device.target;
    check("its own tensors are claimed", [&] {
      std::string reason;
      expect(plugin_.claim(plugin_.device_type(), reason) != OPL_CLAIM_NO, reason);
      return cat("DLPack device type ", plugin_.device_type());
    });
    check("the device's target is known without it", [&] {
      expect(plugin_.target(target.name).name == target.name, "target() spells it differently");
      expect(plugin_.rank(target.build_target, target.name) > 0, "what the JIT builds does not run on it");
      expect(plugin_.rank("no such target", target.name) == 0, "any code is said to run on it");
      return target.text();
    });
    if (!plugin_.has_host_memory())
      check("a device that is not there is refused", [&] { return expect_refusal([&] { plugin_.device(count); }); });
    check("memory is copied and zeroed", [&] { return try_memory(device); });
    check("a new thread can use the device",
          [&] { return std::async(std::launch::async, [&] { return try_memory(device); }).get(); });
    check("the thread's device is left as it was", [&] {
      const int before = plugin_.current_device().ordinal;
      plugin_.sync(count - 1 - before, nullptr);
      expect(plugin_.current_device().ordinal == before, "it has changed");
      return "";
    });
    for (const OplKind& kind : plugin_.kinds()) check_kind(kind, device);
    check_assumptions(device);
    for (const std::string& path : plugin_.probes()) run_probes(plugin_.path().parent_path() / path);
  }

  std::string try_memory(const Device& device) const {
    constexpr size_t kBytes = (5 << 20) + 3;
    std::string sent(kBytes, 0);
    std::generate(sent.begin(), sent.end(), std::minstd_rand());
    std::string received(kBytes, 0);
    const auto memory = [&](OplMemoryOp op, void* to, const void* from, size_t bytes) {
      return plugin_.memory(op, device.ordinal, nullptr, to, from, bytes);
    };
    char* const block = static_cast<char*>(memory(OPL_MEMORY_ALLOCATE, nullptr, nullptr, kBytes));
    memory(OPL_MEMORY_UPLOAD, block, sent.data(), kBytes);
    memory(OPL_MEMORY_ZERO, block + 1, nullptr, kBytes - 2);
    plugin_.sync(device.ordinal, nullptr);
    memory(OPL_MEMORY_DOWNLOAD, received.data(), block, kBytes);
    memory(OPL_MEMORY_FREE, block, nullptr, kBytes);
    expect(reinterpret_cast<uintptr_t>(block) % kAllocatedAlignment == 0, "an allocation is not aligned to 16 bytes");
    expect(received == sent.replace(1, kBytes - 2, kBytes - 2, 0), "what came back differs");
    return "";
  }

  void check_kind(const OplKind& kind, const Device& device) {
    const std::string target = device.target.build_target;
    check(cat(kind.name, ": what cannot be loaded is passed over"), [&] {
      constexpr std::string_view kDamaged = "\177ELF and then nothing that is valid";
      const std::string_view bytes = (kind.flags & OPL_KIND_LIBRARY_OP) != 0 ? "" : kDamaged;
      const std::vector<OplSettingValue> key_values(plugin_.launch_keys().size());
      const OplCode code{sizeof code,   device.ordinal, kind.name, target.c_str(),    bytes.data(), bytes.size(),
                         "NoSuchEntry", nullptr,        0,         key_values.data(), "",           ""};
      expect_refusal([&] { plugin_.load(code); }, OPL_NOT_AVAILABLE);
      return "";
    });
    if ((kind.flags & OPL_KIND_LIBRARY_OP) != 0) return;
    check(
        cat(kind.name, ": there is a compiler"),
        [&] {
          const Toolchain toolchain = plugin_.toolchain(kind.name, target);
          expect(plugin_.toolchain(kind.name, target).id == toolchain.id, "its id changes by itself");
          return toolchain.path;
        },
        /*may_lack=*/true);
  }

  void check_assumptions(const Device& device) {
    announce("the plugin's assumptions");
    try {
      const Reply reply = plugin_.assumptions(device.ordinal);
      for (const auto& [field, text] : reply.fields) {
        const size_t end = std::min(text.find('\n'), text.size());
        add(text.substr(0, end), field == "holds" ? Verdict::Passed : Verdict::Failed,
            std::string(trim(text.substr(end))));
      }
    } catch (const Error& error) {
      add("the plugin's assumptions", Verdict::Failed, error.what());
    }
  }

  void run_probes(const fs::path& path) {
    std::optional<OpSet> set;
    try {
      set.emplace(Manifest::find(path.lexically_normal()));
    } catch (const Error& error) {
      return add("the plugin's probes", Verdict::Failed, error.what());
    }
    for (const std::string& op : set->manifest().op_names()) {
      const std::string name = cat(set->manifest().name(), '.', op);
      const Strings backends = backends_of(set->op(op).model());
      if (std::count(backends.begin(), backends.end(), plugin_.name()) == 0) continue;
      announce(name);
      const std::string& doc = set->op(op).model().doc;
      for (const ImplResult& result : verify_op(set->op(op), caller_, &plugin_)) {
        if (!result.ordinal) continue;
        const std::string detail = result.status == Verdict::Failed ? cat(doc, ' ', result.detail) : result.detail;
        add(cat(name, " on device ", *result.ordinal), result.status, result.status == Verdict::Passed ? doc : detail);
      }
    }
  }

  const Plugin& plugin_;
  const OplCaller& caller_;
  std::vector<CheckResult> checks_;
};

}  // namespace

ConformanceReport verify_plugin(const Plugin& plugin, const OplCaller& caller) {
  return Conformance(plugin, caller).run();
}

}  // namespace opl
