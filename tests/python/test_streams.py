"""Streams, events and graphs."""

import gc
import threading

import numpy as np
import pytest
import scipy.fft
from support import assert_close, long_count, stepper

import tandem


def test_an_array_orders_the_streams_that_use_it(device):
    step, streams = stepper(device), [tandem.Stream(device) for _ in range(3)]
    words, wanted, snapshots = device.zeros(long_count(device), np.uint32), 0, []
    for turn in range(12):
        with streams[turn % 3]:
            step(words, turn)
        wanted = 3 * wanted + turn
        with streams[(turn + 2) % 3]:
            snapshots.append((words[::-1].copy()[::1021], wanted))
    assert all((array.numpy() == value).all() for array, value in snapshots)


def test_pooled_memory_waits_for_its_readers(fresh):
    count, other = long_count(fresh), tandem.Stream(fresh)
    words = fresh.zeros(count, np.uint32)
    with other:
        snapshots = [words.copy() for _ in range(4)]
    handle = words._memory.handle
    del words
    reused = fresh.empty(count, np.uint32)
    assert reused._memory.handle == handle
    reused[...] = 1
    fresh.stream.synchronize()
    assert not snapshots[-1].numpy().any()


def test_a_device_call_does_not_wait(device):
    if device.info.kind != "discrete":
        pytest.skip("needs a GPU that is slower than its host")
    big, small = device.zeros((2**16, 1024), np.complex64), device.zeros(8, np.complex64)
    for _ in range(2):
        device.synchronize()
        for _ in range(40):
            tandem.fft.fft(big)
        behind = device.stream.record_event()
        tandem.fft.fft(small)
    assert not behind.done()
    with pytest.raises(TimeoutError):
        behind.wait(0)
    behind.wait(60)
    assert behind.done()


def test_the_current_stream_is_a_threads_own(device):
    stream, default, seen = tandem.Stream(device), device.stream, []
    with stream:
        assert device.stream == stream != default
        thread = threading.Thread(target=lambda: seen.append(device.stream))
        thread.start()
        thread.join()
    assert seen == [default] == [device.stream]


def test_events(device):
    if "timing" not in device.info.capabilities:
        pytest.skip("needs timing")
    step, other = stepper(device), tandem.Stream(device)
    words = device.zeros(long_count(device), np.uint32)
    start = device.stream.record_event(timing=True)
    step(words, 1)
    middle = device.stream.record_event()
    other.wait_event(middle)
    end = other.record_event(timing=True)
    assert 0 < end.seconds_since(start) < 10
    assert middle.done()
    with pytest.raises(ValueError, match="timing"):
        middle.seconds_since(start)


def test_a_graph_replays_on_its_arrays(fresh, random):
    x = fresh.zeros((4, 6), np.float32)
    with tandem.Graph(fresh) as graph:
        y = tandem.fft.ifft(tandem.fft.fft2(x))
    for stream in (fresh.stream, tandem.Stream(fresh)):
        host = x[...] = random((4, 6), np.float32)
        # These would take the graph's temporaries, had they gone back to the pool.
        others = [fresh.zeros((4, 6), np.complex64) for _ in range(4)]
        with stream:
            graph.launch()
        assert_close(y, scipy.fft.fft(host, axis=0), 2)
        assert not any(each.numpy().any() for each in others)


def test_recording_runs_nothing_and_leaves_other_threads_alone(device):
    step, words = stepper(device), device.zeros(200, np.uint32)
    with tandem.Graph(device) as graph:
        step(words, 1)
        thread = threading.Thread(target=step, args=(words, 5))
        thread.start()
        thread.join()
    assert (words.numpy() == 5).all()
    graph.launch()
    graph.launch()
    assert (words.numpy() == 49).all()


def test_things_may_be_freed_while_recording(fresh):
    step, words = stepper(fresh), fresh.zeros(200, np.uint32)
    garbage = [stepper(fresh), tandem.Stream(fresh), tandem.Device(fresh.info).zeros(2**20)]
    tandem.fft.fft(fresh.zeros(64, np.complex64))
    with tandem.Graph(fresh) as graph:
        step(words, 1)
        garbage.clear()
        gc.collect()
        fresh._drop_caches()
        step(words, 1)
    graph.launch()
    assert (words.numpy() == 4).all()


@pytest.mark.parametrize(
    "code",
    [
        "words.numpy()",
        "device.synchronize()",
        "device.stream.synchronize()",
        "device.stream.record_event()",
        "tandem.Stream(device).__enter__()",
        "tandem.Graph(device).__enter__()",
        "graph.launch()",
    ],
)
def test_refused_while_recording(device, code):
    step, words = stepper(device), device.zeros(200, np.uint32)
    with tandem.Graph(device) as graph:
        with pytest.raises(RuntimeError, match="record"):
            exec(code, {"words": words, "device": device, "tandem": tandem, "graph": graph})
        step(words, 2)
    graph.launch()
    assert (words.numpy() == 2).all()


def test_an_exception_drops_the_recording(device):
    words, graph = device.zeros(4, np.uint32), tandem.Graph(device)
    with pytest.raises(IndexError), graph:
        words[:2], words[9] = 1, 2
    assert not words.numpy().any()
    with pytest.raises(RuntimeError, match="not been recorded"):
        graph.launch()
