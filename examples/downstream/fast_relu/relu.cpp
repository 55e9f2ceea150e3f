void relu(float* x, long begin, long end) {
  for (long i = begin; i < end; ++i) x[i] = x[i] < 0 ? 0 : x[i];
}
