// What the stand-in drivers share. A test steers one through its environment, and reads what it did from a log:
//   DOUBLE_DEVICES  the devices' architectures, with spaces between
//   DOUBLE_FAIL     CALL=CODE, to make that call fail
//   DOUBLE_LOG      the file that gets a line for each event
// A stream's handle is 256 * (its device + 1) plus any small number.
#pragma once

#include <elf.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace stand_in {

enum Code {
  kInvalidValue = 1,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kNoBinary = 209,
  kInvalidHandle = 400,
  kNotFound = 500,
  kUnsafeInCapture = 900
};

inline std::string variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

inline const std::vector<std::string>& devices() {
  static const auto list = [] {
    std::istringstream words(variable("DOUBLE_DEVICES"));
    return std::vector<std::string>(std::istream_iterator<std::string>(words), {});
  }();
  return list;
}

inline bool is_device(int ordinal) { return ordinal >= 0 && ordinal < std::ssize(devices()); }

template <class... Parts>
void note(const Parts&... parts) {
  std::ostringstream line;
  ((line << parts << ' '), ...);
  std::ofstream(variable("DOUBLE_LOG", "/dev/null"), std::ios::app) << line.str() + "\n";
}

inline int injected(const std::string& call) {
  const std::string fault = variable("DOUBLE_FAIL");
  return fault.starts_with(call + "=") ? std::stoi(fault.substr(call.size() + 1)) : 0;
}

inline std::atomic<bool> capturing{false};
inline thread_local int capture_mode = 0;

// For a call that is forbidden while any thread captures, unless this thread has relaxed the rule.
inline int unsafe_in_capture(const char* call) {
  if (!capturing || capture_mode == 2) return 0;
  note("capture-invalidated-by", call);
  return kUnsafeInCapture;
}

inline bool is_stream_of(void* stream, int device) {
  const auto handle = reinterpret_cast<uintptr_t>(stream);
  return handle <= 2 || static_cast<int>(handle / 256) == device + 1;
}

// Each as an unsigned number.
inline std::string params_text(void** params, const std::vector<size_t>& sizes) {
  std::string text;
  for (size_t i = 0; i < sizes.size(); ++i) {
    uint64_t value = 0;
    std::memcpy(&value, params[i], sizes[i]);
    text += (i == 0 ? "" : ",") + std::to_string(value);
  }
  return text;
}

inline std::string triple(const unsigned* sizes) {
  return std::to_string(sizes[0]) + "x" + std::to_string(sizes[1]) + "x" + std::to_string(sizes[2]);
}

// A copy of an ELF image, whose length only its headers tell.
inline std::string elf_image(const void* image) {
  const auto* header = static_cast<const Elf64_Ehdr*>(image);
  const size_t size = std::max(header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
                               header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr));
  return {static_cast<const char*>(image), size};
}

inline const Elf64_Ehdr& elf_header(const std::string& image) {
  return *reinterpret_cast<const Elf64_Ehdr*>(image.data());
}

inline int allocate(void** address, size_t bytes) {
  if (const int code = unsafe_in_capture("allocate")) return code;
  return bytes == 0 ? kInvalidValue : posix_memalign(address, 256, bytes);
}

inline int copy(void* to, const void* from, size_t bytes) { return std::memcpy(to, from, bytes), 0; }

inline int fill(int device, void* to, int byte, size_t bytes, void* stream) {
  if (!is_stream_of(stream, device)) return kInvalidHandle;
  note("fill", bytes, "stream", reinterpret_cast<uintptr_t>(stream));
  return std::memset(to, byte, bytes), 0;
}

inline int exchange_capture_mode(int* mode) { return std::swap(*mode, capture_mode), 0; }

// The GPU drivers run no other kernels.
void run_if_probe(const std::string& name, unsigned blocks, unsigned threads, void** params);

}  // namespace stand_in

// For tests to call.
extern "C" [[gnu::used]] inline void double_capture(int on) { stand_in::capturing = on != 0; }
extern "C" [[gnu::used]] inline int double_capture_mode() { return stand_in::capture_mode; }
