__global__ void relu(float* x, long n) {
  const long i = blockIdx.x * 256L + threadIdx.x;
  if (i < n && x[i] < 0) x[i] = 0;
}
