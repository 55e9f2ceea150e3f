// The host runs `oploader-worker FOLDER FIELD=VALUE...`. To compile, the fields are "plugin", the members of OplBuild
// and the items of its lists; to ask a wrapper who it is, they are the words of its "question". The worker writes the
// reply to one file in FOLDER, with the status as its last field, so a reply is either whole or plainly not.
#pragma once

#include "plugin/reply.h"

namespace opl {

constexpr const char* kReplyFile = "opl-reply";
constexpr const char* kStatusField = "status";

// Each field is its name and its size on a line each, then its bytes.
inline std::string encode_reply(const Reply& reply) {
  std::string bytes;
  for (const auto& [name, value] : reply.fields) bytes += cat(name, '\n', value.size(), '\n', value);
  return bytes;
}

// Stops at the first field that is cut short.
inline Reply decode_reply(std::string_view bytes) {
  Reply reply;
  for (size_t first = 0; (first = bytes.find('\n')) != std::string_view::npos;) {
    const size_t second = bytes.find('\n', first + 1);
    const auto size = static_cast<size_t>(parse_integer(bytes.substr(first + 1, second - first - 1)).value_or(-1));
    if (second == std::string_view::npos || size > bytes.size() - second - 1) break;
    reply.fields.emplace_back(bytes.substr(0, first), bytes.substr(second + 1, size));
    bytes.remove_prefix(second + 1 + size);
  }
  return reply;
}

}  // namespace opl
