#include <oploader/oploader.h>
#include <stdio.h>

int main(void) {
  float x[] = {3, 4}, weight[] = {1, 2}, out[2];
  int64_t shape[] = {2};
  OplTensor tensors[3];
  float* const data[] = {x, weight, out};
  for (int i = 0; i < 3; ++i)
    tensors[i] = (OplTensor){data[i], {OPL_DEVICE_CPU, 0}, 1, {OPL_FLOAT, 32, 1}, shape, NULL, 0};
  const OplValue values[] = {{OPL_VALUE_TENSOR, 0, {&tensors[0]}},
                             {OPL_VALUE_TENSOR, 0, {&tensors[1]}},
                             {OPL_VALUE_OMITTED, 0, {NULL}}, /* eps keeps its default */
                             {OPL_VALUE_TENSOR, 0, {&tensors[2]}}};

  OplOpSet* ops = NULL;
  const OplOp* rms_norm = NULL;
  if (opl_load("llm", &ops) || opl_find_op(ops, "rms_norm", &rms_norm) || opl_call(rms_norm, values, 4, NULL)) {
    fprintf(stderr, "%s\n", opl_last_error());
    return 1;
  }
  printf("%.3f %.3f\n", out[0], out[1]);
  opl_close(ops);
  return 0;
}
