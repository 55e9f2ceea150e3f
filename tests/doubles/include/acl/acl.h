// Stands in for CANN's header, as far as host code built by the tests needs it.
#pragma once

using aclrtStream = void*;
enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL = 0 };
extern "C" int aclrtGetLastError(aclrtLastErrLevel level);
