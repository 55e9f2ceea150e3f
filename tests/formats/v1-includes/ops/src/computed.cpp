#define NAME "two.h"
#include NAME
void f(int* out) { *out = VALUE; }
