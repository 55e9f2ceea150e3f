#include "tasks.h"

#include <memory>

namespace opl::python {
namespace {

struct Callbacks : Interpreter {
  nb::handle progress;
  nb::handle reference;

  static Callbacks& of(void* user) { return *static_cast<Callbacks*>(static_cast<Interpreter*>(user)); }
};

// A tensor becomes (memory, whether it holds floats, shape).
nb::object to_python(const OplValue& value) {
  if (value.kind == OPL_VALUE_INT) return nb::int_(value.as.integer);
  if (value.kind == OPL_VALUE_FLOAT) return nb::float_(value.as.real);
  if (value.kind == OPL_VALUE_TEXT) return nb::str(value.as.text);
  if (value.kind != OPL_VALUE_TENSOR) return nb::none();
  const OplTensor& tensor = *value.as.tensor;
  nb::list shape;
  Py_ssize_t bytes = tensor.dtype.bits / 8;
  for (int k = 0; k < tensor.ndim; bytes *= tensor.shape[k++]) shape.append(tensor.shape[k]);
  return nb::make_tuple(nb::steal(PyMemoryView_FromMemory(static_cast<char*>(tensor.data), bytes, PyBUF_WRITE)),
                        tensor.dtype.code == OPL_FLOAT, shape);
}

int ask_reference(void* user, const OplOp* op, const OplValue* values, size_t count) {
  return Callbacks::of(user).in_callback([&] {
    const OplOpInfo& info = *opl_op_info(op);
    nb::list inputs;
    nb::list outputs;
    for (size_t i = 0; i < count; ++i)
      ((info.arguments[i].flags & OPL_ARGUMENT_OUTPUT) != 0 ? outputs : inputs).append(to_python(values[i]));
    return nb::cast<bool>(Callbacks::of(user).reference(info.name, inputs, outputs)) ? 0 : 1;
  });
}

// An exception stays set, which ends the task at its next check for an interrupt.
void tell_progress(void* user, size_t done, size_t total, const char* what) {
  Callbacks::of(user).in_callback([&] {
    Callbacks::of(user).progress(done, total, decode(what));
    return 0;
  });
}

}  // namespace

nb::str run_task(const char* task, OplOpSet* set, const char* options, nb::handle progress, nb::handle reference) {
  Callbacks callbacks{{}, progress, reference};
  OplCaller caller{};
  caller.size = sizeof caller;
  caller.user = static_cast<Interpreter*>(&callbacks);
  caller.busy = Interpreter::busy;
  caller.interrupted = Interpreter::interrupted;
  if (!progress.is_none()) caller.progress = tell_progress;
  if (!reference.is_none()) caller.reference = ask_reference;
  char* report = nullptr;
  check(opl_run_task(task, set, options, &caller, &report));
  const std::unique_ptr<char, void (*)(char*)> owned(report, opl_free);
  if (PyErr_Occurred()) throw nb::python_error();
  return nb::str(report);
}

}  // namespace opl::python
