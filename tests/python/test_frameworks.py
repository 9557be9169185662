"""DLPack with PyTorch and CuPy. Tests of order delay one side, so that a missing wait shows."""

import gc
import multiprocessing

import numpy as np
import pytest
import scipy.fft
from evidence_inputs import VECTOR_DIGEST, vector_cells
from support import assert_close, long_count, stepper

import tandem


class Torch:
    def __init__(self):
        self.module = torch = pytest.importorskip("torch")
        if not torch.cuda.is_available():
            pytest.skip("needs PyTorch with CUDA")
        self.from_dlpack, self.synchronize = torch.from_dlpack, torch.cuda.synchronize
        self.new_stream, self.within = torch.cuda.Stream, torch.cuda.stream
        self.default_stream = torch.cuda.default_stream()
        self.upload = lambda host: torch.from_numpy(host).cuda()
        self.download = lambda array: array.cpu().numpy()
        self.copy, self.allocated = torch.clone, torch.cuda.memory_allocated

    def delay(self):
        self.module.cuda._sleep(200_000_000)


class CuPy:
    def __init__(self):
        self.module = cupy = pytest.importorskip("cupy")
        self.from_dlpack, self.synchronize = cupy.from_dlpack, cupy.cuda.runtime.deviceSynchronize
        self.new_stream = lambda: cupy.cuda.Stream(non_blocking=True)
        self.within, self.default_stream = lambda stream: stream, cupy.cuda.Stream.null
        self.upload, self.download, self.copy = cupy.asarray, cupy.asnumpy, cupy.copy
        self.allocated = cupy.get_default_memory_pool().used_bytes
        spin = "long long start = clock64(); while (clock64() - start < 200000000) {}"
        self.spin = cupy.RawKernel(f'extern "C" __global__ void spin() {{ {spin} }}', "spin")

    def delay(self):
        self.spin((1,), (1,), ())


@pytest.fixture(params=[Torch, CuPy])
def other(request, cuda):
    """Warmed up, since loading a kernel or allocating makes the device wait."""
    library = request.param()
    library.delay()
    array = library.upload(np.zeros(1000, np.int32))
    array += 1
    array[...] = 2
    library.copy(array[::2])
    library.synchronize()
    return library


@pytest.fixture(params=["default", "own"])
def their_stream(request, other):
    stream = other.default_stream if request.param == "default" else other.new_stream()
    with other.within(stream):
        other.upload(np.zeros(1000, np.int32))
    return stream


@pytest.fixture(params=["default", "own"])
def our_stream(request, cuda):
    stream = cuda.stream if request.param == "default" else tandem.Stream(cuda)
    with stream:
        spares = [cuda.asarray(np.zeros(1000, np.int32)) for _ in range(4)]
        spares[0].numpy()
    return stream


@pytest.fixture
def step(cuda):
    return stepper(cuda)


@pytest.fixture
def vulkan(cuda):
    try:
        return cuda.twin()
    except RuntimeError:
        pytest.skip("needs a twin")


def test_exact_calls_follow_the_owners_work(other, their_stream):
    host = vector_cells()
    flat = host.reshape(-1).view(np.uint8)
    calls = [
        (lambda cells: tandem.exact.evidence(cells).digest, VECTOR_DIGEST),
        (tandem.exact.digest, tandem.exact.digest(host, reference=True)),
    ]
    with other.within(their_stream):
        source, cells = other.upload(host), other.upload(host)
        for call, wanted in calls * 2:
            cells[...] = 0
            other.delay()
            cells[...] = source
            assert call(cells) == wanted
        data, key = other.upload(flat), other.upload(flat[::-1].copy())
        assert tandem.exact.aes128_mmo(data, key, out=data) is data
        key[...] = 0
        got = other.download(data)
    assert np.array_equal(got, tandem.exact.aes128_mmo(flat, flat[::-1], reference=True))


def test_types_and_strides_both_ways(cuda, other, random):
    for dtype in "? u1 i1 i2 i4 i8 f2 f4 f8 c8 c16".split():
        host = random((5, 7), dtype)
        ours, theirs = cuda.asarray(host), other.upload(host)
        lent, borrowed = other.from_dlpack(ours[1:, 1::2].T), tandem.from_dlpack(theirs[1:, 1::2].T)
        assert np.array_equal(other.download(lent), host[1:, 1::2].T)
        assert np.array_equal(borrowed.numpy(), host[1:, 1::2].T)
        lent[0] = borrowed[0] = host[1:, 1] = 1
        assert np.array_equal(ours.numpy(), host)
        assert np.array_equal(other.download(theirs), host)
    assert tuple(other.from_dlpack(cuda.empty((0, 3))).shape) == (0, 3)
    assert tandem.from_dlpack(other.upload(np.zeros((0, 3)))).shape == (0, 3)


def test_the_types_that_numpy_lacks(cuda):
    torch = Torch().module
    for dtype, ours in ((torch.bfloat16, tandem.bfloat16), (torch.complex32, tandem.complex32)):
        array = tandem.from_dlpack(torch.ones(4, device="cuda").to(dtype))
        assert (array.dtype, torch.from_dlpack(array).dtype) == (ours, dtype)
        assert tandem.fft.fft(array).numpy().tolist() == [4, 0, 0, 0]


def test_a_reversed_view(cuda, other):
    view = cuda.asarray([[1, 2, 3], [4, 5, 6]])[::-1]
    assert other.download(other.from_dlpack(view[:1])).tolist() == [[4, 5, 6]]
    if isinstance(other, Torch):
        with pytest.raises(BufferError, match="negative"):
            other.from_dlpack(view)
    else:
        assert other.download(other.from_dlpack(view)).tolist() == [[4, 5, 6], [1, 2, 3]]


def test_functions_take_their_arrays(cuda, other, random):
    host = random((6, 8))
    theirs = other.upload(host)
    assert_close(tandem.fft.fft(theirs), scipy.fft.fft(host))
    assert tandem.fft.fft(theirs, out=theirs) is theirs
    assert_close(other.download(theirs), scipy.fft.fft(host))
    host = random((4096, 256))
    theirs = other.upload(host)
    tandem.fft.fft(theirs.real, out=theirs)
    tandem.fft.ifft(theirs[0], out=theirs[0])
    assert_close(other.download(theirs[1:]), scipy.fft.fft(host[1:].real))
    assert_close(other.download(theirs[0]), host[0].real.astype(host.dtype), 2)


def test_their_stream_waits_for_a_function(cuda, other, their_stream, our_stream, step):
    with other.within(their_stream), our_stream:
        theirs = other.upload(np.zeros(1000, np.int32))
        other.synchronize()
        ballast = cuda.empty(long_count(cuda), np.int32)
        for turn in range(100):
            step(ballast, turn)
        step(theirs, 1)
        assert not our_stream.record_event().done()
        assert (other.download(theirs) == 1).all()


def test_vulkan_takes_a_copy(vulkan, other):
    assert vulkan.asarray(other.upload(np.arange(3))).numpy().tolist() == [0, 1, 2]


def test_we_wait_for_the_producer(other, their_stream, our_stream, step):
    with other.within(their_stream), our_stream:
        theirs = other.upload(np.zeros(1000, np.int32))
        other.delay()
        theirs += 5
        ours = tandem.from_dlpack(theirs)
        step(ours, 1)
        assert not our_stream.record_event().done()
        assert (ours.numpy() == 16).all()


def test_the_consumer_waits_for_us(cuda, other, their_stream, our_stream, step):
    with our_stream:
        ours, wanted = cuda.zeros(long_count(cuda), np.int32), 0
        for turn in range(100):
            step(ours, turn)
            wanted = (3 * wanted + turn) % 2**32
        last = our_stream.record_event()
    with other.within(their_stream):
        theirs = other.from_dlpack(ours)
        assert not last.done()
        assert (other.download(theirs[-1000:]).view(np.uint32) == wanted).all()


def test_we_wait_for_the_consumer(cuda, other, their_stream, our_stream, step):
    with other.within(their_stream), our_stream:
        ours = cuda.zeros(1000, np.int32)
        theirs = other.from_dlpack(ours)
        for wanted in (16, 64):
            other.delay()
            theirs += 5
            step(ours, 1)
            assert (ours.numpy() == wanted).all()


def test_lent_memory_is_not_reused_too_soon(cuda, other, our_stream):
    """The consumer's stream is gone by then, too."""
    with our_stream, other.within(other.new_stream()):
        other.upload(np.zeros(1000, np.int32))
        ours = cuda.asarray(np.full(1000, 7, np.int32))
        handle, theirs = ours._memory.handle, other.from_dlpack(ours)
        del ours
        other.delay()
        result = other.copy(theirs)
        del theirs
    gc.collect()
    with our_stream:
        assert cuda.zeros(1000, np.int32)._memory.handle == handle
    other.synchronize()
    assert (other.download(result) == 7).all()


def test_borrowed_memory_goes_back_after_our_work(cuda, other, step):
    gc.collect()
    cuda.synchronize()
    before, stream = other.allocated(), tandem.Stream(cuda)
    with stream:
        ours = tandem.from_dlpack(other.upload(np.zeros(long_count(cuda), np.int32)))
        for turn in range(100):
            step(ours, turn)
        del ours
        assert not stream.record_event().done()
    assert other.allocated() > before
    stream.synchronize()
    assert other.allocated() == before


def test_one_stream_for_both(cuda, other, step):
    stream = other.new_stream()
    with other.within(stream), tandem.Stream.from_cuda(cuda, stream):
        theirs = other.upload(np.zeros(1000, np.int32))
        ours = tandem.from_dlpack(theirs)
        for _ in range(2):
            other.delay()
            theirs += 5
            step(ours, 1)
        assert (other.download(theirs) == 64).all()


def test_vulkans_results_arrive_and_go_back(cuda, vulkan, other, their_stream):
    shared = tandem.SharedArray(vulkan, cuda, long_count(cuda), np.int32)
    step, wanted = stepper(vulkan), 0
    shared.on(vulkan)[...] = 0
    for _ in range(2):
        for turn in range(8):
            step(shared.on(vulkan), turn)
            wanted = 3 * wanted + turn
        with other.within(their_stream):
            theirs = other.from_dlpack(shared.hand_to(cuda))
            theirs += 1
            other.delay()
            theirs += 4
        wanted += 5
        shared.hand_to(vulkan)
    assert (shared.on(vulkan).numpy() == wanted).all()
    shared.hand_to(cuda)
    cuda.synchronize()
    del shared
    gc.collect()
    assert other.download(theirs[-1]) == wanted


def add_in_torch(link, selector):
    import torch

    shared = tandem.SharedArray.receive(link, tandem.Device(selector))
    with torch.cuda.stream(torch.cuda.Stream()):
        while ticket := link.recv():
            tensor = torch.from_dlpack(shared.acquire(ticket))
            torch.cuda._sleep(200_000_000)
            tensor += 1
            link.send(shared.release())


def test_vulkans_results_reach_another_process(cuda, vulkan, random):
    Torch()
    context = multiprocessing.get_context("spawn")
    link, theirs = context.Pipe()
    peer = context.Process(target=add_in_torch, args=(theirs, cuda.info.selector), daemon=True)
    peer.start()
    theirs.close()
    shared = tandem.SharedArray(vulkan, None, (64, 256), np.complex64)
    shared.send(link)
    for _ in range(3):
        host = random((64, 256))
        tandem.fft.fft(vulkan.asarray(host), out=shared.on(vulkan))
        link.send(shared.release())
        assert_close(shared.acquire(link.recv()), scipy.fft.fft(host) + 1)
    link.send(0)
    peer.join(60)
    assert peer.exitcode == 0
