/* oploader's C API.
 *
 * Every function may be called from any thread, at the same time as any other, except that an op set must outlive
 * the calls that use it or its ops. A function that returns a status other than OPL_OK leaves its message in
 * opl_last_error(). Text returned through a `char**` belongs to the caller, who frees it with opl_free(). */
#ifndef OPLOADER_OPLOADER_H
#define OPLOADER_OPLOADER_H

#include "oploader/types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct OplOpSet OplOpSet;
typedef struct OplOp OplOp;

OPL_EXPORT const char* opl_version(void);
/* The message of this thread's last failure. Valid until its next one. */
OPL_EXPORT const char* opl_last_error(void);
OPL_EXPORT void opl_free(char* text);
/* Overrides an environment variable: "cache_dir" is OPLOADER_CACHE_DIR. NULL or "" takes the override away. */
OPL_EXPORT OplStatus opl_configure(const char* name, const char* value);

/* From now on, a call that would compile fails with OPL_NOT_AVAILABLE. The same as opl_configure("jit", "off"). */
OPL_EXPORT OplStatus opl_freeze(void);

/* Gives `logger` the messages of every level; NULL takes it away. Unless OPLOADER_LOG is set, which `setting_applies`
 * tells, they then no longer go to stderr. It is called on any thread, one call at a time and under the library's lock:
 * it must not wait for a thread that uses the library. */
typedef void (*OplLogger)(void* user, OplLogLevel level, const char* message, int setting_applies);
OPL_EXPORT void opl_set_logger(OplLogger logger, void* user);

/* Takes our names and the frameworks' ("bf16", "bfloat16"). All zero for an unknown one. */
OPL_EXPORT OplDType opl_dtype_named(const char* name);
/* The name that NumPy and torch use, or NULL. */
OPL_EXPORT const char* opl_dtype_name(OplDType dtype);

/* ---- Op sets ---- */

/* `source` is an installed op set's name, a manifest's path or its folder. */
OPL_EXPORT OplStatus opl_load(const char* source, OplOpSet** set);
/* `folder` is where the manifest's relative paths start. Its bundle is bundle/ in that folder, unless that is ".". */
OPL_EXPORT OplStatus opl_load_text(const char* manifest, const char* folder, OplOpSet** set);
/* The same with the bundle's folder named, or NULL for none. */
OPL_EXPORT OplStatus opl_load_text_with_bundle(const char* manifest, const char* folder, const char* bundle,
                                               OplOpSet** set);
OPL_EXPORT void opl_close(OplOpSet* set);
OPL_EXPORT const char* opl_set_name(const OplOpSet* set);
/* What opl_load() takes to open it again from any folder: its installed name, or its manifest's path. */
OPL_EXPORT const char* opl_set_source(const OplOpSet* set);
/* The names of the ops in alphabetical order, then NULL. */
OPL_EXPORT const char* opl_set_op_name(const OplOpSet* set, size_t index);
/* Checks the op's part of the manifest. The op belongs to the set. */
OPL_EXPORT OplStatus opl_find_op(OplOpSet* set, const char* name, const OplOp** op);

typedef enum OplValueKind {
  OPL_VALUE_OMITTED = 0, /* the default of an argument; an output that is to be allocated */
  OPL_VALUE_NONE = 1,    /* an optional tensor that is absent */
  OPL_VALUE_TENSOR = 2,
  OPL_VALUE_INT = 3, /* also a bool */
  OPL_VALUE_FLOAT = 4,
  OPL_VALUE_TEXT = 5 /* a choice, or a dtype's name */
} OplValueKind;

enum { OPL_READ_ONLY = 1 };

typedef struct OplValue {
  uint32_t kind;  /* an OplValueKind */
  uint32_t flags; /* OPL_READ_ONLY for a tensor that must not be written */
  union {
    const OplTensor* tensor;
    int64_t integer;
    double real;
    const char* text;
  } as;
} OplValue;

enum { OPL_MAX_ARGUMENTS = 64 };
enum { OPL_ARGUMENT_WRITTEN = 1, OPL_ARGUMENT_OUTPUT = 2, OPL_ARGUMENT_BOOL = 4 };

typedef struct OplArgumentInfo {
  const char* name;
  const char* declaration; /* as in the manifest */
  uint32_t kind;           /* the OplValueKind that it takes */
  uint32_t flags;
  OplValue default_value; /* OPL_VALUE_OMITTED if it has none */
} OplArgumentInfo;

typedef struct OplOpInfo {
  const char* name;
  const char* doc;
  const OplArgumentInfo* arguments; /* the manifest's args, then its outputs */
  size_t count;
} OplOpInfo;

OPL_EXPORT const OplOpInfo* opl_op_info(const OplOp* op);

/* ---- Calls ---- */

/* What the library may need from whoever calls it. Zero it and set `size`; all else is optional. The callbacks run
 * on the calling thread. Members that `size` does not cover count as zero. */
typedef struct OplCaller {
  size_t size;
  void* user;
  void* stream;
  const char* backend; /* for tensors whose device type does not tell the vendor */
  /* Sets tensor->data to contiguous, 16-byte aligned memory for the shape, dtype and device; returns 0. `argument` is
   * the position of the output, or -1 for scratch, which must stay valid until the stream has run the call. */
  int (*allocate)(void* user, int32_t argument, OplTensor* tensor);
  /* Called with 1 before work that takes a while and with 0 after it: the place to release an interpreter's lock.
   * The other callbacks may run in between. */
  void (*busy)(void* user, int busy);
  /* Asked a few times a second during a build. Nonzero ends it with OPL_INTERRUPTED. */
  int (*interrupted)(void* user);
  /* Told of each finished piece of a task; or with a `total` of 0, of the piece that is about to start. */
  void (*progress)(void* user, size_t done, size_t total, const char* what);
  /* For the "verify" task: computes what `op` should give. Tensors are on the CPU, widened to f64 or i64; it writes
   * the outputs and `mut` arguments. Returns 0 if it did, 1 if it has no reference for the op, -1 on failure. */
  int (*reference)(void* user, const OplOp* op, const OplValue* values, size_t count);
  /* A power of two that divides every address that `allocate` gives, if that is more than 16. opl_supports() and
   * opl_prepare() provide for any alignment that this leaves open. */
  size_t alignment;
} OplCaller;

/* `values` follow opl_op_info(); those past `count` are omitted. `caller` may be NULL. */
OPL_EXPORT OplStatus opl_call(const OplOp* op, const OplValue* values, size_t count, const OplCaller* caller);
/* Returns the error that the call would, as far as can be told without building or launching. */
OPL_EXPORT OplStatus opl_supports(const OplOp* op, const OplValue* values, size_t count, const OplCaller* caller);
/* Builds and loads what the call needs, and launches nothing. */
OPL_EXPORT OplStatus opl_prepare(const OplOp* op, const OplValue* values, size_t count, const OplCaller* caller);
/* Describes the impl and the code that the call would use, and why each other candidate lost. */
OPL_EXPORT OplStatus opl_explain(const OplOp* op, const OplValue* values, size_t count, const OplCaller* caller,
                                 char** text);

/* ---- Device memory, for callers with no framework. Of `caller`, which may be NULL, these read `stream` and
 * `backend`. ---- */

/* The memory belongs to the caller, who releases it once no stream will use it. */
OPL_EXPORT OplStatus opl_allocate(OplDevice device, size_t bytes, const OplCaller* caller, void** memory);
OPL_EXPORT OplStatus opl_release(OplDevice device, void* memory, const OplCaller* caller);
/* Both wait for the stream first, and have finished when they return. */
OPL_EXPORT OplStatus opl_upload(OplDevice device, void* to, const void* from, size_t bytes, const OplCaller* caller);
OPL_EXPORT OplStatus opl_download(OplDevice device, void* to, const void* from, size_t bytes, const OplCaller* caller);
OPL_EXPORT OplStatus opl_synchronize(OplDevice device, const OplCaller* caller);

/* ---- Tasks ---- */

/* Runs "stats", "devices", "describe", "inspect", "warm", "preload", "verify" or a bundle or cache task. `options` (or
 * NULL) and `report` are JSON objects; docs/c-api.md lists them. `set` may be NULL for a task that needs no op set. */
OPL_EXPORT OplStatus opl_run_task(const char* task, OplOpSet* set, const char* options, const OplCaller* caller,
                                  char** report);

#ifdef __cplusplus
}
#endif
#endif
