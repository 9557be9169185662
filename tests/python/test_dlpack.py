"""DLPack between two of Tandem's own handles. No kernel runs, so a fake CUDA driver will do."""

import ctypes
import gc
import weakref

import numpy as np
import pytest
from support import run_python

import tandem
from tandem import _abi as abi
from tandem._dlpack import _capsules


class Producer:
    """Another library's array, which lets a test alter the struct that it lends."""

    def __init__(self, array, alter=lambda managed: None):
        self.array, self.alter = array, alter

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        address = _capsules.capsule_tensor(capsule, True)
        self.alter(abi.DLManagedTensorVersioned.from_address(address))
        return capsule


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def in_use(device):
    usage = device.usage()
    return usage.device_bytes - usage.pooled_bytes


@pytest.mark.parametrize("producer", [Producer, OldProducer])
def test_a_view_shares_and_keeps_the_memory(cuda, fresh, producer):
    array = fresh.asarray(np.arange(12, dtype=np.int16).reshape(4, 3))
    view = tandem.from_dlpack(producer(array[1:]))
    assert (view.device, view.shape, view.dtype) == (cuda, (3, 3), np.int16)
    view[0] = [7, 8, 9]
    assert array[1].numpy().tolist() == [7, 8, 9]
    del array
    fresh.zeros(12, np.int16)
    assert view.numpy().ravel().tolist() == [7, 8, 9, 6, 7, 8, 9, 10, 11]
    assert in_use(fresh) > 0
    del view
    cuda.synchronize()
    assert in_use(fresh) == 0


def test_layouts(cuda, fresh):
    array = fresh.asarray(np.arange(24, dtype=np.float32).reshape(4, 6))
    for view in (array.T, array[::-1, 1::2], array[2, 3], array[:0]):
        lent = cuda.asarray(view)
        assert (lent.shape, lent.strides) == (view.shape, view.strides)
    assert cuda.asarray(array[::-1, ::-1])[1, 2].item() == 15

    def compact(managed):
        managed.dl_tensor.strides = None
        managed.dl_tensor.data -= 8
        managed.dl_tensor.byte_offset = 8

    assert cuda.asarray(Producer(array[1:], compact))[1, 1].item() == 13


def test_two_views_of_one_memory_are_known_to_overlap(cuda, fresh):
    array = fresh.asarray(np.arange(40, dtype=np.int32))
    cuda.asarray(array[9:])[...] = cuda.asarray(array[:-9])
    assert array.numpy().tolist() == [*range(9), *range(31)]


def test_an_unused_capsule_frees_its_loan_during_an_exception(cuda, fresh):
    with pytest.raises(ZeroDivisionError):
        print(fresh.zeros(4).__dlpack__(), fresh.zeros(4).__dlpack__(max_version=(1, 0)), 1 / 0)
    assert in_use(fresh) == 0


def test_a_consumer_calls_the_deleter(cuda):
    device = tandem.Device(cuda.info)
    capsule, closed = device.zeros(4).__dlpack__(), weakref.ref(device)
    managed = abi.DLManagedTensor.from_address(_capsules.capsule_tensor(capsule, False))
    used = ctypes.c_char_p(b"used_dltensor")
    ctypes.pythonapi.PyCapsule_SetName(ctypes.py_object(capsule), used)
    del capsule, device
    gc.collect()
    assert closed() is not None
    managed.deleter(managed)
    assert closed() is None


def test_read_only_memory_stays_so(cuda, fresh):
    flag = abi.DLPACK_FLAG_BITMASK_READ_ONLY
    view = cuda.asarray(Producer(fresh.zeros(2), lambda managed: setattr(managed, "flags", flag)))
    for each in (view, fresh.asarray(view)):
        with pytest.raises(ValueError, match="read-only"):
            each[...] = [1, 2]
    with pytest.raises(BufferError, match="read-only"):
        view.__dlpack__()
    assert view.numpy().tolist() == [0, 0]


@pytest.mark.parametrize(
    ("alter", "error"),
    [
        (lambda managed: setattr(managed.version, "major", 2), BufferError),
        (lambda managed: setattr(managed.dl_tensor.dtype, "lanes", 4), TypeError),
        (lambda managed: setattr(managed.dl_tensor, "ndim", 9), NotImplementedError),
        (lambda managed: setattr(managed.dl_tensor, "data", 4096), ValueError),
    ],
)
def test_what_cannot_be_borrowed_goes_back(cuda, fresh, alter, error):
    with pytest.raises(error):
        cuda.asarray(Producer(fresh.zeros(4), alter))
    gc.collect()
    assert in_use(fresh) == 0


def test_streams_of_all_kinds(cuda, fresh):
    array, own = fresh.zeros(4, np.int8), tandem.Stream(fresh)
    for stream in (None, -1, 1, own.cuda_stream):
        array.__dlpack__(stream=stream)
    assert tandem.Stream.from_cuda(fresh, own) == own
    with tandem.Stream(cuda):
        cuda.asarray(array)[...] = [1, 2, 3, 4]
    assert array.numpy().tolist() == [1, 2, 3, 4]
    with pytest.raises(ValueError, match="stream"):
        array.__dlpack__(stream=-2)


def test_exit_with_a_view_alive(cuda):
    code = """
        import tandem
        array = tandem.Device().zeros(4)
        view, capsule = tandem.Device().asarray(array), array.__dlpack__()
        print(view.shape)
    """
    assert run_python(code) == "(4,)"


def test_the_host_gets_copies(device):
    array = tandem.from_dlpack(np.arange(3))
    assert np.from_dlpack(array, device="cpu").tolist() == [0, 1, 2]
    with pytest.raises(BufferError):
        np.from_dlpack(array, device="cpu", copy=False)
    with pytest.raises(TypeError, match="DLPack"):
        tandem.from_dlpack([1, 2])
