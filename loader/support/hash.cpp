#include "support/hash.h"

#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "support/error.h"
#include "support/files.h"

namespace opl {
namespace {

std::string in_hex(XXH128_hash_t hash) {
  char hex[kDigestLength + 1];
  std::snprintf(hex, sizeof hex, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
  return hex;
}

}  // namespace

std::string digest(std::string_view bytes) { return in_hex(XXH3_128bits(bytes.data(), bytes.size())); }

std::string digest_of_file(int descriptor) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  for (std::string piece(32 << 10, 0);;) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor, piece.data(), piece.size()));
    if (count < 0) fail(OPL_SYSTEM_ERROR, system_message(errno));
    if (count == 0) return in_hex(XXH3_128bits_digest(&state));
    XXH3_128bits_update(&state, piece.data(), count);
  }
}

std::string digest_list(const Strings& items) {
  std::string framed;
  for (const std::string& item : items) framed += cat(item.size(), ':', item);
  return digest(framed);
}

}  // namespace opl
