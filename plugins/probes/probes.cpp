// What each probe should give.
extern "C" {

void parameters(long* out, int a, long b, short c, long d, float e) {
  const long values[] = {a, b, c, d, static_cast<long>(e)};
  for (int i = 0; i < 5; ++i) out[i] = values[i];
}

void narrow_parameters(long* out, int a, short b, float c, int d, long e) { parameters(out, a, e, b, d, c); }

void count_blocks(long* out, long blocks) {
  for (long block = 0; block < blocks; ++block) out[block * 8] += blocks + block;
}

void add(float* out, const float* x, const float* y, float alpha, long count) {
  for (long i = 0; i < count; ++i) out[i] = x[i] + alpha * y[i];
}
}
