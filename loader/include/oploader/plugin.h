/* The plugin ABI. A plugin is a shared library named liboploader_<backend>.so that exports oploader_plugin().
 *
 * A struct that starts with `size` only ever grows at its end: read a later member only if `size` covers it. The others
 * never change; what is new comes as a flag, a reply's field or a member of one that can grow. Every entry may be
 * called from several threads at once, and none may let an exception out. Pointers that the host passes are valid until
 * the entry returns. Targets cross this boundary without their backend: "x86-64-v3", not "cpu:x86-64-v3". */
#ifndef OPLOADER_PLUGIN_H
#define OPLOADER_PLUGIN_H

#include "oploader/types.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { OPL_PLUGIN_ABI_VERSION = 1 };

typedef struct OplHost {
  size_t size;
  void (*log)(OplLogLevel level, const char* message);
  /* The value of a setting, such as "cxx" for OPLOADER_CXX, or "". Valid until this thread asks again. */
  const char* (*option)(const char* name);
} OplHost;

/* Carries an entry's text and bytes back to the host, which copies them. Each entry lists its fields. A failing
 * entry adds "error": a sentence with the cause and the remedy. */
typedef struct OplReply {
  void (*add)(struct OplReply* reply, const char* field, const char* data, size_t size);
} OplReply;

/* What expressions read as device.units, device.warp and device.shared; 0 where unknown. */
typedef struct OplFacts {
  int64_t units;
  int64_t warp;
  int64_t shared;
} OplFacts;

typedef enum OplClaim { OPL_CLAIM_NO = 0, OPL_CLAIM_MAYBE = 1, OPL_CLAIM_YES = 2 } OplClaim;

enum {
  OPL_KIND_GRID = 1,       /* impls need `grid` and may have `block` and `shared` */
  OPL_KIND_SPLIT = 2,      /* impls may have `split` */
  OPL_KIND_LIBRARY_OP = 4, /* `entry` names an op of the vendor's own library: no code, and any strides will do */
  OPL_KIND_STATED = 8      /* a float argument in `params` must state the type that it is passed as */
};

/* A value of an impl's `kind`. */
typedef struct OplKind {
  const char* name;
  uint32_t flags;
} OplKind;

/* A key of an impl's `launch`. Its value is one of `words` (a NULL-terminated list) or, without those, expressions. */
typedef struct OplSetting {
  const char* name;
  const char* const* words;
} OplSetting;

typedef struct OplSettingValue {
  int64_t count;     /* 0 if the impl does not give the setting */
  int64_t values[3]; /* for a word, its position */
} OplSettingValue;

enum {
  OPL_TYPE_DTYPE = 251, /* library ops only: an OplDType */
  OPL_TYPE_TEXT = 252,  /* library ops only: a pointer to a C string */
  OPL_TYPE_FUNCTION = 253,
  OPL_TYPE_VOID = 254,
  OPL_TYPE_OTHER = 255
};
enum {
  OPL_TYPE_POINTER = 1,
  OPL_TYPE_CONST = 2,
  /* Library ops only. A list in `params` arrives as its items, which are all of one type, or all tensors. */
  OPL_TYPE_BOXED = 4, /* a number that the library takes as an object */
  OPL_TYPE_LIST_ITEM = 8,
  OPL_TYPE_LIST_END = 16 /* on a list's last item */
};

/* A parameter of a kernel. For a pointer, `code` and `bytes` describe what it points to. */
typedef struct OplParamType {
  uint8_t code; /* a dtype's code, or one of the OPL_TYPE_ codes */
  uint8_t flags;
  uint16_t bytes;
} OplParamType;

/* One compile. The current directory is a private folder that holds the snapshot; paths are relative to it, and the
 * plugin may write there. In `entry` and `defines`, dtypes are spelt opl_f32, opl_bf16 and so on: the plugin defines
 * those names. Lists end in NULL. */
typedef struct OplBuild {
  size_t size;
  const char* kind;
  const char* target;
  int32_t exact;       /* 0 allows any target that runs on `target`, if the compiler does not know that one */
  const char* locator; /* from `toolchain` */
  const char* key;     /* 32 hex digits that identify the inputs: a seed for reproducible output */
  const char* source;
  const char* entry;
  const char* const* include_dirs;
  const char* const* defines; /* NAME=VALUE */
  const char* const* flags;
} OplBuild;

typedef struct OplCode {
  size_t size;
  int32_t device;
  const char* kind;
  const char* target;
  const char* bytes; /* followed by a NUL */
  size_t byte_count;
  const char* metadata; /* from `compile`; for code built elsewhere and for library ops, the impl's `entry` */
  const OplParamType* params;
  size_t param_count;
  const OplSettingValue* settings; /* of the first call, in the order of OplPlugin.settings */
  const char* folder;              /* the manifest's */
  const char* name;                /* for profilers: "<op set>.<op>" */
} OplCode;

typedef struct OplLaunch {
  size_t size;
  void* stream;
  void** values;                   /* values[i] points at parameter i, in the type that `load` was told */
  const OplTensor* const* tensors; /* tensors[i] is the tensor behind parameter i, or NULL */
  size_t count;
  int64_t grid[3];
  int64_t block[3];
  int64_t shared;
  int64_t split; /* 0, or a count to divide by changing values[begin] and values[end], which start as the whole */
  int32_t begin;
  int32_t end;
  int64_t bytes; /* the size of all the tensors: a measure of the work */
  const OplSettingValue* settings;
  /* Device memory from the caller's framework that outlives the launch on its stream, or NULL. */
  void* (*workspace)(size_t bytes);
  int32_t result; /* out: what a host function returned */
} OplLaunch;

typedef enum OplMemoryOp {
  OPL_MEMORY_ALLOCATE, /* sets *to */
  OPL_MEMORY_FREE,
  OPL_MEMORY_UPLOAD, /* this and DOWNLOAD finish before they return */
  OPL_MEMORY_DOWNLOAD,
  OPL_MEMORY_ZERO /* queued on the stream */
} OplMemoryOp;

enum { OPL_PLUGIN_HOST_MEMORY = 1 /* the host can read its tensors, and a launch has finished when it returns */ };

typedef struct OplPlugin {
  size_t size;
  uint32_t abi_version;
  uint32_t recipe_version; /* raise it to have caches rebuilt; bundles keep serving */
  const char* name;
  const char* evidence; /* what the plugin has been run against: hardware, the real compiler, or test doubles */
  uint32_t flags;
  int32_t device_type;  /* the DLPack device type of the memory that `memory` allocates */
  const OplKind* kinds; /* each of these three lists ends in a NULL name */
  const OplSetting* settings;
  const char* const* options; /* the settings that it reads through OplHost */

  /* Called first. Touches no vendor library. `host` stays valid. */
  void (*open)(const OplHost* host);
  /* Optional. One of `options` has been set: the moment to refuse its value, or to note it for launches. */
  OplStatus (*configure)(OplReply* reply);
  /* Whether tensors of a DLPack device type are this plugin's. Initialises no driver. Replies "reason". */
  OplClaim (*claim)(int32_t device_type, OplReply* reply);
  /* Replies one "target" for each device here, without initialising a driver where that can be done. */
  OplStatus (*survey)(OplReply* reply);
  /* The number of devices, and the calling thread's current one. Fails with OPL_NOT_AVAILABLE if this machine has
   * none, and with OPL_DEVICE_ERROR if it seems to have some that cannot be used. */
  OplStatus (*devices)(int32_t* count, int32_t* current, OplReply* reply);
  /* Replies the device's "name", its "target" and, if the JIT should build for a more general one, that as "build". */
  OplStatus (*device)(int32_t ordinal, OplFacts* facts, OplReply* reply);
  /* Checks a lower-case target, with no device. Replies its usual spelling as "target". */
  OplStatus (*target)(const char* text, OplFacts* facts, OplReply* reply);
  /* 0 if code built for `built` does not run on `device`; otherwise higher is better. Either may be any text. */
  int32_t (*rank)(const char* built, const char* device);
  /* Finds the compiler without running it. Replies its "path", an "id" that changes whenever its output may, and a
   * "locator" for `compile`. `target` is "" if any will do. For a wrapper, whose own file does not tell what it runs,
   * also replies each word of a command as a "question": the host runs it once, and adds its output to the id. */
  OplStatus (*toolchain)(const char* kind, const char* target, OplReply* reply);
  /* Runs in a worker process. Replies "code", "signature" (OplParamType structs; left out if the compiler cannot
   * tell), "metadata" (text), the compiler's "version" and, if it is not the one asked for, the "target".
   * So that a cache entry is rebuilt when they change, it should also reply each "header" that the compiler read, each
   * "header folder" that it searches by itself, in order, each other "file" or program that went into the code, and
   * each "missing file" that would have. The host itself sees what a compiler inside the worker opens.
   * A compile error that is sure to come again should have the field "lasts", so that it is remembered. */
  OplStatus (*compile)(const OplBuild* build, OplReply* reply);
  /* Kernels are never unloaded. OPL_NOT_AVAILABLE makes the host try its next candidate. */
  OplStatus (*load)(const OplCode* code, void** kernel, OplReply* reply);
  /* Launches on the kernel's device, leaving the thread's current device as it was. Does not synchronise. */
  OplStatus (*launch)(void* kernel, OplLaunch* launch, OplReply* reply);
  OplStatus (*memory)(OplMemoryOp op, int32_t device, void* stream, void** to, const void* from, size_t bytes,
                      OplReply* reply);
  OplStatus (*sync)(int32_t device, void* stream, OplReply* reply);

  /* All that follows is optional. */
  const char* sdk; /* the name of the vendor's compiler kit, for messages */
  /* Whether `load` would find a library op, with no device: `device` is -1. Replies the "path" that has it. */
  OplStatus (*find)(const OplCode* code, OplReply* reply);
  /* For `oploader verify --plugin`: op sets to run, by paths relative to the plugin's folder. The list ends in NULL. */
  const char* const* probes;
  /* For the same: checks what the plugin takes for granted. Replies "holds" or "fails" for each assumption, with a
   * line that states it and a line that says what was found. */
  OplStatus (*assumptions)(int32_t device, OplReply* reply);
  /* Code that was compiled under a lower `recipe_version` is known to be wrong, and is never loaded, not even from a
   * bundle. Artifacts of format 1 do not tell theirs, and count as 0. */
  uint32_t oldest_right_version;
  /* The threads that a block of a compiled kernel may have, or 0 if that cannot be told without a device. */
  int64_t (*most_threads)(const void* code, size_t bytes, const char* metadata);
} OplPlugin;

OPL_EXPORT const OplPlugin* oploader_plugin(void);

#ifdef __cplusplus
}
#endif
#endif
