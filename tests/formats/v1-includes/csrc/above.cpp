#include "../common/value.h"
#if __has_include("absent.h")
#endif
void f(int* out) { *out = VALUE; }
