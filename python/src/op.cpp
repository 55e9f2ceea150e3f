// oploader.Op is written against CPython itself: a call is then one vectorcall, with no overloads to try.
#include "op.h"

#include <structmember.h>

#include <memory>

#include "call.h"

namespace opl::python {
namespace {

struct OpObject {
  PyObject_HEAD vectorcallfunc vectorcall;
  PyObject* owner;
  Signature signature;
};

struct Support {
  nb::object reason;
};

PyTypeObject* op_type = nullptr;

const Signature& signature_of(PyObject* self) { return reinterpret_cast<OpObject*>(self)->signature; }

PyObject* call(PyObject* self, PyObject* const* arguments, size_t count, PyObject* keywords) {
  return guarded([&] { return Call(signature_of(self), arguments, PyVectorcall_NARGS(count), keywords).run(); });
}

PyObject* supports(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  return guarded([&] {
    Support support{nb::none()};
    try {
      check(Call(signature_of(self), arguments, count, keywords).pass_to(opl_supports));
    } catch (const nb::python_error& error) {
      if (!error.matches(error_class(OPL_SYSTEM_ERROR)) || error.matches(error_class(OPL_MANIFEST_ERROR))) throw;
      support.reason = nb::str(error.value());
    }
    return nb::cast(std::move(support)).release().ptr();
  });
}

PyObject* prepare(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  return guarded([&] {
    check(Call(signature_of(self), arguments, count, keywords).pass_to(opl_prepare));
    return Py_NewRef(Py_None);
  });
}

PyObject* explain(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  return guarded([&] {
    char* text = nullptr;
    check(Call(signature_of(self), arguments, count, keywords).pass_to(opl_explain, &text));
    return decode(std::unique_ptr<char, void (*)(char*)>(text, opl_free).get()).release().ptr();
  });
}

nb::object default_of(const OplArgumentInfo& argument) {
  const OplValue& value = argument.default_value;
  if (value.kind == OPL_VALUE_FLOAT) return nb::float_(value.as.real);
  if (value.kind == OPL_VALUE_TEXT) return nb::str(value.as.text);
  if (value.kind != OPL_VALUE_INT) return value.kind == OPL_VALUE_NONE ? nb::none() : nb::borrow(Py_Ellipsis);
  return (argument.flags & OPL_ARGUMENT_BOOL) != 0 ? nb::object(nb::bool_(value.as.integer != 0))
                                                   : nb::object(nb::int_(value.as.integer));
}

// Calls a function of oploader._signature with the op's name, doc and arguments.
PyObject* describe(PyObject* self, void* function) {
  return guarded([&] {
    const OplOpInfo& info = *signature_of(self).info;
    nb::list arguments;
    for (const OplArgumentInfo* argument = info.arguments; argument != info.arguments + info.count; ++argument) {
      arguments.append(nb::make_tuple(argument->name, argument->declaration,
                                      (argument->flags & OPL_ARGUMENT_OUTPUT) != 0, default_of(*argument)));
    }
    return nb::module_::import_("oploader._signature")
        .attr(static_cast<char*>(function))(info.name, info.doc, arguments)
        .release()
        .ptr();
  });
}

PyObject* get_name(PyObject* self, void* /*closure*/) { return PyUnicode_FromString(signature_of(self).info->name); }

PyObject* represent(PyObject* self) { return describe(self, const_cast<char*>("represent")); }

// Having __get__ is what makes help() and inspect take it for a function.
PyObject* bind(PyObject* self, PyObject* /*instance*/, PyObject* /*type*/) { return Py_NewRef(self); }

void destroy(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_XDECREF(signature_of(self).names);
  Py_XDECREF(reinterpret_cast<OpObject*>(self)->owner);
  type->tp_free(self);
  Py_DECREF(type);
}

template <class Function>
PyMethodDef method(const char* name, Function function, const char* doc) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function)), METH_FASTCALL | METH_KEYWORDS, doc};
}

}  // namespace

void add_op_class(nb::module_& module) {
  nb::class_<Support>(module, "Support", "True if an op takes a call; else false, with a reason.")
      .def_ro("reason", &Support::reason)
      .def("__bool__", [](const Support& support) { return support.reason.is_none(); })
      .def("__repr__", [](const Support& support) {
        return support.reason.is_none() ? nb::str("<supported>")
                                        : nb::str("<not supported: {}>").format(support.reason);
      });

  static PyMethodDef methods[] = {
      method("supports", supports,
             "Whether the op takes this call, and if not, the .reason. Builds and launches nothing."),
      method("prepare", prepare, "Builds and loads what this call needs. Launches nothing."),
      method("explain", explain, "The impl and the code that this call would use, and why each other candidate lost."),
      {}};
  static PyGetSetDef properties[] = {{"__name__", get_name, nullptr, nullptr, nullptr},
                                     {"__doc__", describe, nullptr, nullptr, const_cast<char*>("document")},
                                     {"__signature__", describe, nullptr, nullptr, const_cast<char*>("signature")},
                                     {}};
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(OpObject, vectorcall), READONLY, nullptr}, {}};
  PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_repr, reinterpret_cast<void*>(represent)},
                         {Py_tp_descr_get, reinterpret_cast<void*>(bind)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                         {Py_tp_methods, methods},
                         {Py_tp_getset, properties},
                         {Py_tp_members, members},
                         {}};
  PyType_Spec spec{
      "oploader.Op", sizeof(OpObject), 0,
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
      slots};
  op_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  if (!op_type) throw nb::python_error();
  module.attr("Op") = nb::handle(reinterpret_cast<PyObject*>(op_type));
}

nb::object make_op(nb::handle owner, const OplOp* op) {
  const OplOpInfo* info = opl_op_info(op);
  nb::list names;
  size_t first_output = 0;
  const auto add_name = [&](const char* name) { names.append(nb::steal(PyUnicode_InternFromString(name))); };
  for (size_t i = 0; i < info->count; ++i) {
    add_name(info->arguments[i].name);
    if ((info->arguments[i].flags & OPL_ARGUMENT_OUTPUT) == 0) ++first_output;
  }
  add_name("stream");
  add_name("backend");
  nb::object result = nb::steal(PyType_GenericAlloc(op_type, 0));
  if (!result.is_valid()) throw nb::python_error();
  auto& object = *reinterpret_cast<OpObject*>(result.ptr());
  object.vectorcall = call;
  object.owner = owner.inc_ref().ptr();
  object.signature = {op, info, first_output, nb::tuple(names).release().ptr()};
  return result;
}

}  // namespace opl::python
