// Stands in for libnvidia-ml.so.1.
#include "double.h"

extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return *count = stand_in::devices().size(), 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const std::string** device) {
  return *device = &stand_in::devices()[index], 0;
}

int nvmlDeviceGetUUID(const std::string* device, char* uuid, unsigned size) {
  std::snprintf(uuid, size, "GPU-%d0c1f2a", static_cast<int>(device - stand_in::devices().data()));
  return 0;
}

int nvmlDeviceGetCudaComputeCapability(const std::string* device, int* major, int* minor) {
  *major = std::stoi(*device) / 10;
  *minor = std::stoi(*device) % 10;
  return 0;
}
}
