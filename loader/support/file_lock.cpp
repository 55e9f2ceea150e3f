#include "support/file_lock.h"

#include <fcntl.h>

#include <cerrno>

namespace opl {

LockResult try_lock(const File& file) {
  struct flock whole {};
  whole.l_type = F_WRLCK;
  if (::fcntl(file.descriptor(), F_SETLK, &whole) == 0) return LockResult::Taken;
  return errno == EAGAIN || errno == EACCES ? LockResult::Held : LockResult::Unsupported;
}

}  // namespace opl
