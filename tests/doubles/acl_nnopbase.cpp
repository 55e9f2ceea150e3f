// Stands in for CANN's libnnopbase.so. Objects are counted, so that a test can tell a leak or a second destruction.
#include <algorithm>
#include <atomic>

#include "aclnn_objects.h"

using namespace stand_in;

namespace {

std::atomic<int> alive{0};

template <class Object>
Object* make(Object object) {
  return ++alive, new Object(std::move(object));
}

template <class Object>
int destroy(const Object* object) {
  return --alive, delete object, 0;
}

template <class Item>
std::vector<double>* numbers(const Item* items, uint64_t count) {
  return make(std::vector<double>(items, items + count));
}

}  // namespace

extern "C" {

int stand_in_objects_alive() { return alive; }

AclTensor* aclCreateTensor(const int64_t* shape, uint64_t rank, int dtype, const int64_t* strides, int64_t offset,
                           int format, const int64_t* storage, uint64_t storage_rank, char* data) {
  if (offset != 0 || storage_rank != 1) return nullptr;
  return make(AclTensor{{shape, shape + rank}, {strides, strides + rank}, dtype, format, *storage, data});
}

AclScalar* aclCreateScalar(void* value, int dtype) {
  if (dtype == kI64) return make(AclScalar{static_cast<double>(*static_cast<int64_t*>(value)), dtype});
  if (dtype == kF64) return make(AclScalar{*static_cast<double*>(value), dtype});
  return dtype == kF32 ? make(AclScalar{*static_cast<float*>(value), dtype}) : nullptr;
}

void* aclCreateTensorList(const AclTensor* const* items, uint64_t count) {
  return make(std::vector(items, items + count));
}
void* aclCreateIntArray(const int64_t* items, uint64_t count) { return numbers(items, count); }
void* aclCreateFloatArray(const float* items, uint64_t count) { return numbers(items, count); }
void* aclCreateBoolArray(const bool* items, uint64_t count) { return numbers(items, count); }

int aclDestroyTensor(const AclTensor* tensor) { return destroy(tensor); }
int aclDestroyScalar(const AclScalar* scalar) { return destroy(scalar); }
int aclDestroyIntArray(const std::vector<double>* array) { return destroy(array); }
int aclDestroyFloatArray(const std::vector<double>* array) { return destroy(array); }
int aclDestroyBoolArray(const std::vector<double>* array) { return destroy(array); }

int aclDestroyTensorList(const std::vector<const AclTensor*>* list) {
  std::for_each(list->begin(), list->end(), aclDestroyTensor);
  return destroy(list);
}
}
