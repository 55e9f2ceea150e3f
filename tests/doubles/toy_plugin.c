/* A plugin in C for a device that has no compiler, only a library of ops that take whole tensors and a workspace.
 * It shows that the ABI carries such a vendor. TOY_ABI makes it claim another ABI version. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "oploader/plugin.h"

enum { kExtensionDevice = 12 };

static void say(OplReply* reply, const char* field, const char* text) { reply->add(reply, field, text, strlen(text)); }

static OplStatus refuse(OplReply* reply, const char* why) {
  say(reply, "error", why);
  return OPL_NOT_AVAILABLE;
}

static void open_plugin(const OplHost* host) { host->log(OPL_LOG_DEBUG, "the toy is open"); }

static OplClaim claim(int32_t device_type, OplReply* reply) {
  say(reply, "reason", "only extension devices can be toys");
  return device_type == kExtensionDevice ? OPL_CLAIM_MAYBE : OPL_CLAIM_NO;
}

static OplStatus survey(OplReply* reply) { return say(reply, "target", "one"), OPL_OK; }
static OplStatus devices(int32_t* count, int32_t* current, OplReply* reply) {
  return *count = 1, *current = 0, (void)reply, OPL_OK;
}
static OplStatus device(int32_t ordinal, OplFacts* facts, OplReply* reply) {
  return facts->units = ordinal + 1, survey(reply);
}
static OplStatus target(const char* text, OplFacts* facts, OplReply* reply) {
  return (void)facts, say(reply, "target", text), OPL_OK;
}
static int32_t rank(const char* built, const char* on) { return strcmp(built, on) == 0; }
static OplStatus toolchain(const char* kind, const char* on, OplReply* reply) {
  return (void)kind, (void)on, refuse(reply, "no compiler");
}
static OplStatus compile(const OplBuild* build, OplReply* reply) { return (void)build, refuse(reply, "no compiler"); }
static OplStatus synchronize(int32_t on, void* stream, OplReply* reply) {
  return (void)on, (void)stream, (void)reply, OPL_OK;
}

static OplStatus memory(OplMemoryOp op, int32_t on, void* stream, void** to, const void* from, size_t bytes,
                        OplReply* reply) {
  return (void)op, (void)on, (void)stream, (void)to, (void)from, (void)bytes, refuse(reply, "no memory");
}

static OplStatus load(const OplCode* code, void** kernel, OplReply* reply) {
  static int cores[] = {0, 1};
  if (strcmp(code->metadata, "toyScale") != 0) return refuse(reply, "the toy library has no such op");
  *kernel = &cores[code->settings[0].values[0]];
  return OPL_OK;
}

/* toyScale(x, factor: f32): x = x * factor + the core's number. */
static OplStatus launch(void* kernel, OplLaunch* call, OplReply* reply) {
  const OplTensor* x = call->tensors[0];
  float* data = *(float**)call->values[0];
  float* workspace = call->workspace(sizeof(float));
  if (!workspace) return refuse(reply, "no workspace");
  *workspace = *(float*)call->values[1];
  for (int64_t i = 0; i < x->shape[0]; ++i)
    data[i * x->strides[0]] = data[i * x->strides[0]] * *workspace + (float)*(int*)kernel;
  return OPL_OK;
}

const OplPlugin* oploader_plugin(void) {
  static const char* const cores[] = {"cube", "vector", NULL};
  static const OplKind kinds[] = {{"library", OPL_KIND_LIBRARY_OP}, {NULL, 0}};
  static const OplSetting settings[] = {{"core", cores}, {NULL, NULL}};
  static OplPlugin table = {.size = offsetof(OplPlugin, sdk), /* as one built before the optional entries */
                            .probes = (const char* const*)1,
                            .name = "toy",
                            .evidence = "nothing",
                            .device_type = kExtensionDevice,
                            .kinds = kinds,
                            .settings = settings,
                            .open = open_plugin,
                            .claim = claim,
                            .survey = survey,
                            .devices = devices,
                            .device = device,
                            .target = target,
                            .rank = rank,
                            .toolchain = toolchain,
                            .compile = compile,
                            .load = load,
                            .launch = launch,
                            .memory = memory,
                            .sync = synchronize};
  table.abi_version = getenv("TOY_ABI") ? 99 : OPL_PLUGIN_ABI_VERSION;
  return &table;
}
