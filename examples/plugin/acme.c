/* A whole plugin, for a made-up accelerator. Its memory is malloc's and its compiler is cc; a real plugin calls its
 * vendor's SDK at the same places. A kernel is `void entry(long block, void** parameters)`. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "oploader/plugin.h"

enum { kExtensionDevice = 12, kMostWords = 256 };
typedef void (*Kernel)(long block, void** parameters);

static const OplHost* host;

static OplStatus say(OplReply* reply, const char* field, const char* text) {
  reply->add(reply, field, text, strlen(text));
  return OPL_OK;
}

static OplStatus fail(OplReply* reply, OplStatus status, const char* why) { return say(reply, "error", why), status; }

static void open_plugin(const OplHost* given) { host = given; }

/* ---- Devices and targets ---- */

/* Other vendors use this device type too. If one of their plugins also says "maybe", the caller must choose. */
static OplClaim claim(int32_t device_type, OplReply* reply) {
  say(reply, "reason", "Acme's tensors are those of DLPack's extension device");
  return device_type == kExtensionDevice ? OPL_CLAIM_MAYBE : OPL_CLAIM_NO;
}

static OplStatus survey(OplReply* reply) { return say(reply, "target", "a1"); }

static OplStatus devices(int32_t* count, int32_t* current, OplReply* reply) {
  (void)reply;
  *count = 1;
  *current = 0;
  return OPL_OK;
}

static OplStatus device(int32_t ordinal, OplFacts* facts, OplReply* reply) {
  if (ordinal != 0) return fail(reply, OPL_ARGUMENT_ERROR, "there is only device 0");
  facts->units = 4;
  say(reply, "name", "Acme A1");
  return survey(reply);
}

static int32_t rank(const char* built, const char* on) { return strcmp(built, "a1") == 0 && strcmp(on, "a1") == 0; }

static OplStatus target(const char* text, OplFacts* facts, OplReply* reply) {
  (void)facts;
  return rank(text, text) ? survey(reply) : fail(reply, OPL_ARGUMENT_ERROR, "the only Acme target is a1");
}

/* ---- Compiling ---- */

static OplStatus toolchain(const char* kind, const char* on, OplReply* reply) {
  const char* chosen = host->option("acme_cc");
  const char* path = *chosen ? chosen : "/usr/bin/cc";
  struct stat file;
  char id[64];
  (void)kind, (void)on;
  if (stat(path, &file) != 0) return fail(reply, OPL_NOT_AVAILABLE, "no Acme compiler; set OPLOADER_ACME_CC");
  snprintf(id, sizeof id, "%ld %ld", (long)file.st_size, (long)file.st_mtime);
  say(reply, "id", id);
  say(reply, "locator", path);
  return say(reply, "path", path);
}

static size_t add_words(const char** words, size_t count, const char* before, const char* const* list) {
  for (; *list && count + 2 < kMostWords; ++list) {
    if (before) words[count++] = before;
    words[count++] = *list;
  }
  return *list ? kMostWords : count;
}

/* This runs in a process of its own, in a folder that holds the sources. What it prints goes into any error. */
static OplStatus compile(const OplBuild* build, OplReply* reply) {
  const char* words[kMostWords] = {build->locator, "-shared", "-fPIC", "-O2", "-o", "kernel.so", build->source};
  size_t count = add_words(words, add_words(words, 7, "-I", build->include_dirs), "-D", build->defines);
  if (add_words(words, count, NULL, build->flags) == kMostWords)
    return fail(reply, OPL_MANIFEST_ERROR, "too many options");
  pid_t child = 0;
  int status = 0;
  if (posix_spawn(&child, words[0], NULL, NULL, (char**)words, environ) != 0 || waitpid(child, &status, 0) < 0 ||
      status != 0)
    return fail(reply, OPL_COMPILE_ERROR, "the compiler failed\n");

  struct stat file;
  const int descriptor = open("kernel.so", O_RDONLY);
  char* code = fstat(descriptor, &file) == 0 ? malloc(file.st_size) : NULL;
  const int whole = code && read(descriptor, code, file.st_size) == file.st_size;
  if (whole) reply->add(reply, "code", code, file.st_size);
  free(code);
  say(reply, "version", "Acme C 1.0");
  /* With no "signature", parameters have the types that the manifest states. */
  return whole ? say(reply, "metadata", build->entry)
               : fail(reply, OPL_SYSTEM_ERROR, "cannot read the compiler's output");
}

/* ---- Running ---- */

static OplStatus load(const OplCode* code, void** kernel, OplReply* reply) {
  char path[] = "/tmp/acme-XXXXXX";
  const int descriptor = mkstemp(path);
  const int written = write(descriptor, code->bytes, code->byte_count) == (ssize_t)code->byte_count;
  void* module = written ? dlopen(path, RTLD_NOW) : NULL;
  close(descriptor);
  unlink(path);
  *kernel = module ? dlsym(module, code->metadata) : NULL;
  return *kernel ? OPL_OK : fail(reply, OPL_NOT_AVAILABLE, written ? dlerror() : "cannot write to /tmp");
}

static OplStatus launch(void* kernel, OplLaunch* call, OplReply* reply) {
  if (call->grid[1] * call->grid[2] * call->block[0] != 1)
    return fail(reply, OPL_MANIFEST_ERROR, "Acme takes only a flat grid");
  for (long block = 0; block < call->grid[0]; ++block) ((Kernel)kernel)(block, call->values);
  return OPL_OK;
}

static OplStatus memory(OplMemoryOp op, int32_t on, void* stream, void** to, const void* from, size_t bytes,
                        OplReply* reply) {
  (void)on, (void)stream;
  if (op == OPL_MEMORY_ALLOCATE && !(*to = malloc(bytes))) return fail(reply, OPL_DEVICE_ERROR, "out of memory");
  if (op == OPL_MEMORY_FREE) free(*to);
  if (op == OPL_MEMORY_ZERO) memset(*to, 0, bytes);
  if (op == OPL_MEMORY_UPLOAD || op == OPL_MEMORY_DOWNLOAD) memcpy(*to, from, bytes);
  return OPL_OK;
}

static OplStatus wait_for_stream(int32_t on, void* stream, OplReply* reply) {
  (void)on, (void)stream, (void)reply;
  return OPL_OK;
}

const OplPlugin* oploader_plugin(void) {
  static const OplKind kinds[] = {{"kernel", OPL_KIND_GRID}, {NULL, 0}};
  static const char* const options[] = {"acme_cc", NULL};
  static const char* const probes[] = {"probes", NULL};
  static const OplPlugin table = {
      .size = sizeof table,
      .abi_version = OPL_PLUGIN_ABI_VERSION,
      .recipe_version = 1,
      .name = "acme",
      .evidence = "a simulation",
      .device_type = kExtensionDevice,
      .kinds = kinds,
      .options = options,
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
      .sync = wait_for_stream,
      .sdk = "Acme C",
      .probes = probes,
  };
  return &table;
}
