// The least that a call can cost by the standard protocols: fetching three tensors, and nothing else.
#include <Python.h>

#include "../python/src/dlpack.h"

namespace {

constexpr int kTensors[] = {0, 1, 3};

PyObject* by_buffer(PyObject* /*self*/, PyObject* const* arguments, Py_ssize_t /*count*/) {
  for (const int i : kTensors) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(arguments[i], &buffer, PyBUF_RECORDS_RO) != 0) return nullptr;
    PyBuffer_Release(&buffer);
  }
  Py_RETURN_NONE;
}

PyObject* by_exchange(PyObject* /*self*/, PyObject* const* arguments, Py_ssize_t /*count*/) {
  static const auto* const table = static_cast<opl::dlpack::Exchange*>(
      PyCapsule_GetPointer(PyObject_GetAttrString(arguments[0], "__dlpack_c_exchange_api__"), "dlpack_exchange_api"));
  for (const int i : kTensors) {
    OplTensor tensor;
    if (table->describe(arguments[i], &tensor) != 0) return nullptr;
  }
  Py_RETURN_NONE;
}

PyMethodDef methods[] = {
    {"numpy", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(by_buffer)), METH_FASTCALL, nullptr},
    {"torch", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(by_exchange)), METH_FASTCALL, nullptr},
    {}};
PyModuleDef module = {PyModuleDef_HEAD_INIT, "floor", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit_floor() { return PyModule_Create(&module); }
