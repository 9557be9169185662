"""The pool, threads, collection in any order, and the end of a process."""

import concurrent.futures
import gc
import itertools
import threading
import time
import weakref

import numpy as np
import pytest
import scipy.fft
from support import assert_close, run_python, stepper

import tandem


def test_freed_memory_is_reused(fresh):
    x = fresh.zeros((100, 8), np.complex64)
    for turn in range(50):
        x = tandem.fft.fft(x)
        if turn == 1:
            settled = fresh.usage().device_bytes
    assert fresh.usage().device_bytes == settled
    del x
    assert fresh.usage().pooled_bytes >= 2 * 6400
    fresh.trim()
    assert fresh.usage().device_bytes == 0


def test_the_pool_is_bounded(fresh, monkeypatch):
    monkeypatch.setattr(tandem._memory, "POOL_SHARE", 2**20 / fresh.info.memory_bytes)
    for size in range(2**18, 2**20, 2**14):
        fresh.empty(size, np.uint8)
        assert fresh.usage().pooled_bytes <= 2 * 2**20


@pytest.mark.parametrize(
    ("function", "message", "retried"),
    [
        ("gpu_buffer_alloc", "buffer", True),
        ("fft_plan_create", "buffer", True),
        ("fft_execute", "scratch buffer", True),
        ("fft_execute", "out of host memory", False),
    ],
)
def test_running_out_frees_the_pool_first(fresh, monkeypatch, function, message, retried):
    x = fresh.asarray(np.ones(4, np.complex64))
    fresh.empty(2**16)
    real = getattr(tandem._library.lib, function)

    def scarce(*arguments):
        if fresh.usage().pooled_bytes:
            raise MemoryError(message)
        return real(*arguments)

    monkeypatch.setattr(tandem._library.lib, function, scarce)
    if retried:
        assert tandem.fft.fft(x).numpy().tolist() == [4, 0, 0, 0]
    else:
        with pytest.raises(MemoryError):
            tandem.fft.fft(x)


def test_threads(fresh, random):
    host = random((16, 8))
    common, wanted = fresh.asarray(host), scipy.fft.fft(host)

    def work(number):
        with tandem.Stream(fresh) if number % 2 else fresh:
            for turn in range(30):
                rows = 2 + (number + turn) % 15
                assert_close(tandem.fft.fft(common[:rows]), wanted[:rows])
                assert_close(tandem.fft.ifft(wanted), host)
                if turn % 10 == number:
                    fresh._drop_caches()

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_a_reader_is_not_followed_before_its_command_is_queued(fresh, monkeypatch):
    """A kernel takes an array over from its readers, here while another thread is in mid-call."""
    step, words = stepper(fresh), fresh.zeros(100, np.uint32)
    reading, cast = threading.Event(), tandem._library.lib.gpu_cast

    def slow_cast(*arguments):
        reading.set()
        time.sleep(0.2)
        cast(*arguments)

    def snapshot():
        with tandem.Stream(fresh):
            return words.copy()

    monkeypatch.setattr(tandem._library.lib, "gpu_cast", slow_cast)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        before = pool.submit(snapshot)
        reading.wait()
        step(words, 1)
    assert words.numpy().all()
    assert not before.result().numpy().any()


def busy_objects(info):
    """One of each kind, with work still queued, and a result that outlives them."""
    device = tandem.Device(info)
    stream, step = tandem.Stream(device), stepper(device)
    words = device.zeros(1000, np.uint32)
    with tandem.Graph(device) as graph:
        step(words, 2)
    with stream:
        graph.launch()
        result = words[10:].copy()
    return [device, stream, step, graph, words, stream.record_event()], result


@pytest.mark.parametrize("order", list(itertools.permutations(range(6)))[::97])
def test_collection_in_any_order(device, order):
    objects, result = busy_objects(device.info)
    closed = weakref.ref(objects[0])
    for index in order:
        objects[index] = None
    assert (result.numpy() == 2).all()
    del result
    assert closed() is None


def test_collection_in_one_cycle(device):
    objects, result = busy_objects(device.info)
    closed = weakref.ref(objects[0])
    objects += [objects, result]
    del objects, result
    gc.collect()
    assert closed() is None


def test_memory_outlives_a_reader_that_was_collected_with_it(fresh):
    cycle = [fresh.zeros(100, np.uint32), tandem.Stream(fresh)]
    with cycle[1]:
        cycle += [cycle[0].copy(), cycle]
    del cycle
    gc.collect()
    assert not fresh.zeros(100, np.uint32).numpy().any()


def test_an_array_that_is_only_read_lets_streams_go(fresh):
    constant, queues = fresh.asarray(np.int32([7])), weakref.WeakSet()
    for _ in range(100):
        with tandem.Stream(fresh) as stream:
            queues.add(stream._queue)
            assert constant.item() == 7
    assert len(queues) <= tandem._memory.MOST_READERS + 1


def test_a_revived_array_gives_an_error(fresh):
    revived = []

    class Holder:
        def __del__(self):
            revived.append(self.array)

    holder = Holder()
    holder.array, holder.cycle = fresh.zeros(4), holder
    del holder
    gc.collect()
    with pytest.raises(ValueError, match="NULL"):
        revived[0].numpy()


def test_exit_with_work_queued():
    code = """
        import numpy as np, tandem
        device = tandem.Device()
        x = device.zeros((2**14, 8), np.complex64)
        with tandem.Stream(device):
            results = [tandem.fft.fft(x) for _ in range(200)]
        print(len(results))
    """
    assert run_python(code) == "200"


def test_a_forked_child_is_refused_and_the_parent_goes_on():
    code = """
        import os, sys, warnings, tandem
        warnings.simplefilter("ignore", DeprecationWarning)
        x = tandem.Device().asarray([1, 2])
        if os.fork() == 0:
            try:
                x.numpy()
            except NotImplementedError as error:
                print("spawn" in str(error), flush=True)
            del x
            os._exit(0)
        os.wait()
        print(x.numpy())
    """
    assert run_python(code) == "True\n[1 2]"
