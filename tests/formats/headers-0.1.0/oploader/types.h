/* Types shared by the C API (oploader.h) and the plugin ABI (plugin.h). */
#ifndef OPLOADER_TYPES_H
#define OPLOADER_TYPES_H

#include <stddef.h>
#include <stdint.h>

#define OPL_EXPORT __attribute__((visibility("default")))

typedef enum OplStatus {
  OPL_OK = 0,
  OPL_MANIFEST_ERROR = 1, /* the manifest, or a file that it names, is wrong */
  OPL_ARGUMENT_ERROR = 2, /* the call is wrong */
  OPL_NOT_AVAILABLE = 3,  /* no plugin, device, impl, binary or compiler serves the call */
  OPL_COMPILE_ERROR = 4,  /* the kernel does not compile, or its parameters disagree with the manifest */
  OPL_DEVICE_ERROR = 5,   /* the driver or the kernel reported a failure */
  OPL_INTERRUPTED = 6,    /* the caller asked to stop waiting */
  OPL_SYSTEM_ERROR = 7    /* a file is damaged, or the operating system refused */
} OplStatus;

/* OplDevice, OplDType and OplTensor have the layout and codes of DLPack's DLDevice, DLDataType and DLTensor. They
 * are declared here so that a program can use any version of dlpack.h, or none: cast a DLTensor pointer. */

enum { OPL_DEVICE_CPU = 1 };

typedef struct OplDevice {
  int32_t type;
  int32_t id;
} OplDevice;

enum {
  OPL_INT = 0,
  OPL_UINT = 1,
  OPL_FLOAT = 2,
  OPL_BFLOAT = 4,
  OPL_COMPLEX = 5,
  OPL_BOOL = 6,
  OPL_F8E4M3 = 10,
  OPL_F8E4M3FNUZ = 11,
  OPL_F8E5M2 = 12,
  OPL_F8E5M2FNUZ = 13
};

typedef struct OplDType {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes; /* always 1 */
} OplDType;

enum { OPL_MAX_RANK = 16 };

typedef struct OplTensor {
  void* data;
  OplDevice device;
  int32_t ndim;
  OplDType dtype;
  int64_t* shape;
  int64_t* strides; /* in elements; NULL means contiguous */
  uint64_t byte_offset;
} OplTensor;

typedef enum OplLogLevel { OPL_LOG_DEBUG = 1, OPL_LOG_INFO = 2, OPL_LOG_WARNING = 3, OPL_LOG_ERROR = 4 } OplLogLevel;

#endif
