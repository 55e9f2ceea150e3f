"""A stand-in framework, whose tensors say that they are on a device while their memory is NumPy's."""

import ctypes

import numpy as np

import oploader._frameworks

CUDA, ROCM, EXTENSION = 2, 10, 12
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
streams = {}  # the current one, by device


class Tensor:
    def __init__(self, array, kind, device=0):
        self.array, self.kind, self.device, self.address = array, kind, device, array.ctypes.data

    def __dlpack__(self):
        capsule = self.array.__dlpack__(max_version=(1, 0))
        # The device follows the versioned struct's four members and the tensor's data pointer.
        (ctypes.c_int32 * 2).from_address(capsule_pointer(capsule, b"dltensor_versioned") + 40)[:] = (
            self.kind,
            self.device,
        )
        return capsule


class Adapter(oploader._frameworks.Adapter):
    def export(self, tensor, stream):
        return tensor.__dlpack__()

    def locate(self, tensors, device):
        return streams.get(device, 0), None

    def empty(self, like, shape, dtype, stream):
        return Tensor(np.full(shape, 7, dtype), like.kind, like.device)


oploader._frameworks.ADAPTERS[__name__] = Adapter()


def attempt(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except oploader.Error as error:
        print(type(error).__name__, error)
