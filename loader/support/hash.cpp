#include "support/hash.h"

#include <cinttypes>
#include <cstdio>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace opl {

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  char hex[kDigestLength + 1];
  std::snprintf(hex, sizeof hex, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
  return hex;
}

std::string digest_list(const Strings& items) {
  std::string framed;
  for (const std::string& item : items) framed += cat(item.size(), ':', item);
  return digest(framed);
}

}  // namespace opl
