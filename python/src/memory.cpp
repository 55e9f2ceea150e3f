#include "memory.h"

#include <memory>
#include <vector>

#include "dlpack.h"

namespace opl::python {
namespace {

struct Block {
  Block(const nb::tuple& sizes, OplDType dtype, OplDevice device) {
    size_t bytes = dtype.bits / 8;
    for (const nb::handle size : sizes) bytes *= shape.emplace_back(nb::cast<int64_t>(size));
    tensor = {nullptr, device, static_cast<int32_t>(shape.size()), dtype, shape.data(), nullptr, 0};
    check(opl_allocate(device, std::max<size_t>(bytes, 1), nullptr, &tensor.data));
  }
  Block(const Block&) = delete;
  ~Block() { opl_release(tensor.device, tensor.data, nullptr); }

  std::vector<int64_t> shape;
  OplTensor tensor;
};

struct Memory {
  std::shared_ptr<Block> block;
};

// The kind from before DLPack 1, which every release of JAX takes. It is freed without the GIL.
nb::object export_memory(const Memory& memory, const nb::kwargs& /*options*/) {
  auto* managed = new dlpack::Managed{memory.block->tensor, new Memory(memory), [](dlpack::Managed* self) {
                                        delete static_cast<Memory*>(self->context);
                                        delete self;
                                      }};
  return nb::steal(PyCapsule_New(managed, "dltensor", [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor") == 0) return;  // Whoever took it has renamed it.
    auto* unused = static_cast<dlpack::Managed*>(PyCapsule_GetPointer(capsule, "dltensor"));
    unused->deleter(unused);
  }));
}

}  // namespace

bool is_memory(nb::handle object) { return nb::isinstance<Memory>(object); }

void add_memory_class(nb::module_& module) {
  nb::class_<Memory>(module, "Memory")
      .def("__init__",
           [](Memory* self, const nb::tuple& shape, const char* dtype, int32_t type, int32_t id) {
             new (self) Memory{std::make_shared<Block>(shape, opl_dtype_named(dtype), OplDevice{type, id})};
           })
      .def("__dlpack__", export_memory)
      .def("__dlpack_device__", [](const Memory& memory) {
        return nb::make_tuple(memory.block->tensor.device.type, memory.block->tensor.device.id);
      });
}

}  // namespace opl::python
