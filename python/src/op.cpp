// oploader.Op is written against CPython itself: a call is then one vectorcall, with no overloads to try.
#include "op.h"

#include <structmember.h>

#include <memory>

#include "call.h"

namespace opl::python {
namespace {

struct OpObject {
  PyObject_HEAD vectorcallfunc vectorcall;
  PyObject* weak_references;
  PyObject* source;
  PyObject* name;
  PyObject* qualified_name;
  Signature signature;
};

struct Support {
  nb::object reason;
};

PyTypeObject* op_type = nullptr;

OpObject& op_of(PyObject* self) { return *reinterpret_cast<OpObject*>(self); }
const Signature& signature_of(PyObject* self) { return op_of(self).signature; }

// For torch.export, which runs the program on tensors that have no values.
[[gnu::noinline]] PyObject* call_traced(PyObject* self, PyObject* const* arguments, size_t count, PyObject* keywords) {
  nb::list positional;
  nb::dict named;
  while (positional.size() < count) positional.append(nb::handle(*arguments++));
  for (const nb::handle name : keywords ? nb::borrow<nb::tuple>(keywords) : nb::tuple())
    named[name] = nb::handle(*arguments++);
  return nb::module_::import_("oploader._tracing")
      .attr("traced_call")(nb::handle(op_of(self).source).attr("serial"), nb::handle(op_of(self).name), positional,
                           named)
      .release()
      .ptr();
}

PyObject* call(PyObject* self, PyObject* const* arguments, size_t flagged_count, PyObject* keywords) {
  const size_t count = flagged_count & ~PY_VECTORCALL_ARGUMENTS_OFFSET;
  return guarded([&] {
    try {
      return Call(signature_of(self), arguments, count, keywords).run(op_of(self).qualified_name);
    } catch (const BeingTraced&) {
      return call_traced(self, arguments, count, keywords);
    }
  });
}

PyObject* reduce(PyObject* self, PyObject* const* /*arguments*/, Py_ssize_t /*count*/, PyObject* /*keywords*/) {
  return guarded([&] {
    return nb::make_tuple(nb::module_::import_("oploader").attr("_find_op"),
                          nb::make_tuple(nb::handle(op_of(self).source), nb::handle(op_of(self).name)))
        .release()
        .ptr();
  });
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
        .attr(static_cast<char*>(function))(nb::handle(op_of(self).qualified_name), info.doc, arguments)
        .release()
        .ptr();
  });
}

PyObject* represent(PyObject* self) { return describe(self, const_cast<char*>("represent")); }

// Having __get__ is what makes help() and inspect take it for a function.
PyObject* bind(PyObject* self, PyObject* /*instance*/, PyObject* /*type*/) { return Py_NewRef(self); }

void destroy(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  OpObject& op = op_of(self);
  PyObject_ClearWeakRefs(self);
  for (PyObject* member : {op.source, op.name, op.qualified_name}) Py_DECREF(member);
  op.signature.~Signature();
  PyObject_Free(self);
  Py_DECREF(reinterpret_cast<PyObject*>(type));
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
      method("__reduce__", reduce, nullptr),
      {}};
  static PyGetSetDef properties[] = {{"__doc__", describe, nullptr, nullptr, const_cast<char*>("document")},
                                     {"__signature__", describe, nullptr, nullptr, const_cast<char*>("signature")},
                                     {}};
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(OpObject, vectorcall), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(OpObject, weak_references), READONLY, nullptr},
      {"__name__", T_OBJECT_EX, offsetof(OpObject, name), READONLY, nullptr},
      {"_source", T_OBJECT_EX, offsetof(OpObject, source), READONLY, nullptr},
      {}};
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

nb::object make_op(nb::handle source, const OplOp* op) {
  const OplOpInfo* info = opl_op_info(op);
  Signature signature{op, info, 0, {}};
  const auto add_name = [&](const char* name) {
    signature.names.push_back(nb::steal(PyUnicode_InternFromString(name)));
  };
  for (size_t i = 0; i < info->count; ++i) {
    add_name(info->arguments[i].name);
    if ((info->arguments[i].flags & OPL_ARGUMENT_OUTPUT) == 0) ++signature.first_output;
  }
  add_name("stream");
  add_name("backend");
  nb::str name(info->name);
  nb::str qualified_name = nb::str("{}.{}").format(source.attr("name"), name);

  nb::object result = nb::steal(PyType_GenericAlloc(op_type, 0));
  if (!result.is_valid()) throw nb::python_error();
  OpObject& object = op_of(result.ptr());
  object.vectorcall = call;
  object.source = source.inc_ref().ptr();
  object.name = name.release().ptr();
  object.qualified_name = qualified_name.release().ptr();
  new (&object.signature) Signature(std::move(signature));
  return result;
}

// Setting the attribute would also replace the type's call slot.
void show_call_as(nb::handle function) {
  const nb::object members = nb::steal(PyObject_GenericGetDict(reinterpret_cast<PyObject*>(op_type), nullptr));
  members["__call__"] = function;
  members["__slots__"] = nb::make_tuple("__name__", "_source");  // Older releases of Dynamo read only those listed.
  PyType_Modified(op_type);
}

}  // namespace opl::python
