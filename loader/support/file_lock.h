#pragma once

#include "support/files.h"

namespace opl {

enum class LockResult { Taken, Held, Unsupported };

// A POSIX record lock on a whole file. It dies with the process, is not inherited by a fork, and works over NFS. It
// does not keep out other threads, and is released when the process closes any descriptor of the file.
LockResult try_lock(const File& file);

}  // namespace opl
