#include <library.h>
void f(int* out) { *out = VALUE; }
