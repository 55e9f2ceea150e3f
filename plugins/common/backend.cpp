#include "common/backend.h"

#include "common/source.h"

namespace opl::plugin {
namespace {

Backend* backend = nullptr;
const OplHost* host = nullptr;

void add(OplReply* reply, const char* field, std::string_view value) {
  reply->add(reply, field, value.data(), value.size());
}

void add_each(OplReply* reply, const char* field, const Strings& values) {
  for (const std::string& value : values) add(reply, field, value);
}

template <class Work>
OplStatus answer(OplReply* reply, Work work) {
  return catch_status(work, [&](const char* message) { add(reply, "error", message); });
}

void describe(const TargetInfo& info, OplFacts* facts, OplReply* reply) {
  *facts = info.facts;
  add(reply, "target", info.target);
  add(reply, "name", info.name);
  add(reply, "build", info.build_target);
}

OplClaim claim(int32_t device_type, OplReply* reply) {
  Claim claim{OPL_CLAIM_NO, ""};
  catch_status([&] { claim = backend->claim(device_type); }, [&](const char* message) { claim.reason = message; });
  add(reply, "reason", claim.reason);
  return claim.answer;
}

OplStatus survey(OplReply* reply) {
  return answer(reply, [&] { add_each(reply, "target", backend->survey()); });
}

OplStatus devices(int32_t* count, int32_t* current, OplReply* reply) {
  return answer(reply, [&] {
    const DeviceCount found = backend->devices();
    *count = found.count;
    *current = found.current;
  });
}

OplStatus toolchain(const char* kind, const char* target, OplReply* reply) {
  return answer(reply, [&] {
    const Toolchain found = backend->toolchain(kind, target);
    add(reply, "path", found.path);
    add(reply, "id", cat(join(found.identity, "\n"), '\n', prelude_identity()));
    add_each(reply, "question", found.question);
    add(reply, "locator", join(found.locator, "\n"));
  });
}

Built compile_or_tell_if_it_lasts(const OplBuild& build, OplReply* reply) {
  try {
    return backend->compile({build.kind, build.target, build.exact != 0, split(build.locator, '\n'), build.key,
                             build.source, build.entry, from_c_list(build.include_dirs), from_c_list(build.defines),
                             from_c_list(build.flags)});
  } catch (const Error& error) {
    if (error.lasts()) add(reply, "lasts", "");
    throw;
  }
}

OplStatus compile(const OplBuild* build, OplReply* reply) {
  return answer(reply, [&] {
    const Built built = compile_or_tell_if_it_lasts(*build, reply);
    add(reply, "code", built.code);
    if (const auto& types = built.signature)
      add(reply, "signature", {reinterpret_cast<const char*>(types->data()), types->size() * sizeof(OplParamType)});
    add(reply, "version", built.version);
    add(reply, "metadata", built.metadata);
    if (!built.target.empty()) add(reply, "target", built.target);
    add_each(reply, "header", built.inputs.headers);
    add_each(reply, "header folder", built.inputs.header_folders);
    add_each(reply, "file", built.inputs.files);
    add_each(reply, "missing file", built.inputs.missing_files);
  });
}

OplStatus assumptions(int32_t device, OplReply* reply) {
  return answer(reply, [&] {
    for (const Assumption& assumption : backend->assumptions(device))
      add(reply, assumption.holds ? "holds" : "fails", cat(assumption.text, '\n', assumption.found));
  });
}

}  // namespace

const OplPlugin* export_backend(const OplPlugin& description, Backend* exported) {
  static OplPlugin table;
  backend = exported;
  table = description;
  table.size = sizeof table;
  table.abi_version = OPL_PLUGIN_ABI_VERSION;
  table.open = [](const OplHost* given) { host = given; };
  table.configure = [](OplReply* reply) { return answer(reply, [] { backend->configure(); }); };
  table.claim = claim;
  table.survey = survey;
  table.devices = devices;
  table.device = [](int32_t ordinal, OplFacts* facts, OplReply* reply) {
    return answer(reply, [&] { describe(backend->device(ordinal), facts, reply); });
  };
  table.target = [](const char* text, OplFacts* facts, OplReply* reply) {
    return answer(reply, [&] { describe(backend->target(text), facts, reply); });
  };
  table.rank = [](const char* built, const char* device) { return backend->rank(built, device); };
  table.toolchain = toolchain;
  table.compile = compile;
  table.load = [](const OplCode* code, void** kernel, OplReply* reply) {
    return answer(reply, [&] { *kernel = backend->load(*code); });
  };
  table.launch = [](void* kernel, OplLaunch* launch, OplReply* reply) {
    return answer(reply, [&] { static_cast<Kernel*>(kernel)->launch(*launch); });
  };
  table.memory = [](OplMemoryOp op, int32_t device, void* stream, void** to, const void* from, size_t bytes,
                    OplReply* reply) {
    return answer(reply, [&] { backend->memory(op, device, stream, *to, from, bytes); });
  };
  table.sync = [](int32_t device, void* stream, OplReply* reply) {
    return answer(reply, [&] { backend->sync(device, stream); });
  };
  table.find = [](const OplCode* code, OplReply* reply) {
    return answer(reply, [&] { add(reply, "path", backend->find(*code)); });
  };
  table.most_threads = [](const void* code, size_t bytes, const char* metadata) {
    int64_t threads = 0;
    catch_status(
        [&] {
          threads = backend->most_threads({static_cast<const char*>(code), bytes}, metadata);
        },
        [](const char*) {});
    return threads;
  };
  table.assumptions = assumptions;
  return &table;
}

std::string setting(const char* name) { return host->option(name); }

void log(OplLogLevel level, const std::string& message) { host->log(level, message.c_str()); }

}  // namespace opl::plugin
