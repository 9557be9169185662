"""Shared arrays, between devices and between processes."""

import multiprocessing
import os
import socket

import numpy as np
import pytest
from support import long_count, stepper

import tandem


@pytest.fixture
def pair(device):
    """Vulkan's device, and CUDA's on the same card, or else a second one of Vulkan's."""
    if "share" not in device.info.capabilities:
        pytest.skip("needs sharing")
    if device.info.backend == "vulkan":
        return device, tandem.Device(device.info)
    try:
        return device.twin(), device
    except RuntimeError:
        pytest.skip("needs a twin")


def test_turns(pair):
    shared = tandem.SharedArray(*pair, long_count(pair[0]), np.uint32)
    steps, wanted = [stepper(each) for each in pair], 0
    assert shared.owner is pair[0]
    shared.on(pair[0])[...] = 0
    for turn in range(1, 11):
        side = pair[turn % 2]
        array = shared.hand_to(side)
        with tandem.Stream(side) if turn % 3 else side:
            steps[turn % 2](array, turn)
        wanted = 3 * wanted + turn
    assert (array.numpy() == wanted).all()


def test_many_at_once_and_views_that_outlive_them(pair):
    shared = [tandem.SharedArray(*pair, (2, 3), np.int32) for _ in range(3)]
    for number, each in enumerate(shared):
        each.on(pair[0])[...] = np.full((2, 3), number)
    shared[0].hand_to(pair[1])
    tandem.hand_off(pair[1], *shared, shared[1])
    views = [each.on(pair[1])[1] for each in shared]
    del shared, each
    assert [view.numpy().tolist() for view in views] == [[0] * 3, [1] * 3, [2] * 3]


def test_refusals(pair, fresh):
    shared = tandem.SharedArray(*pair, 4, np.complex64)
    with pytest.raises(RuntimeError, match="does not own"):
        tandem.fft.fft(shared.on(pair[1]))
    with pytest.raises(BufferError):
        shared.on(pair[1]).__dlpack__()
    with pytest.raises(ValueError, match="shares"):
        shared.hand_to(fresh)
    ticket = shared.release()
    assert shared.owner is None
    with pytest.raises(RuntimeError, match="acquire"):
        shared.hand_to(pair[0])
    with pytest.raises(ValueError, match="ticket"):
        shared.acquire(2**64 + ticket)
    assert shared.acquire(ticket, pair[1]) is shared.on(pair[1])


def test_bad_messages(pair):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        tandem.SharedArray(pair[0], None, 4).send(theirs)
        before = len(os.listdir("/proc/self/fd"))
        data, descriptors, _, _ = socket.recv_fds(ours, 4096, 2)
        socket.send_fds(theirs, [bytes(len(data))], descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        with pytest.raises(ValueError, match="not a shared array"):
            tandem.SharedArray.receive(ours, pair[1])
        assert len(os.listdir("/proc/self/fd")) == before
        theirs.close()
        with pytest.raises(EOFError):
            tandem.SharedArray.receive(ours, pair[1])


def test_a_pipe_stays_blocking(pair):
    ours, theirs = multiprocessing.Pipe()
    socket.setdefaulttimeout(5)
    try:
        tandem.SharedArray(pair[0], None, 4).send(theirs)
        tandem.SharedArray.receive(ours, pair[1])
    finally:
        socket.setdefaulttimeout(None)
    assert [os.get_blocking(each.fileno()) for each in (ours, theirs)] == [True, True]


def step_in_turn(link, selector):
    device = tandem.Device(selector)
    shared, step = tandem.SharedArray.receive(link, device), stepper(device)
    while ticket := link.recv():
        step(shared.acquire(ticket).reshape(-1), 2)
        link.send(shared.release())


def test_another_process(pair):
    context = multiprocessing.get_context("spawn")
    link, theirs = context.Pipe()
    peer = context.Process(target=step_in_turn, args=(theirs, pair[1].info.selector), daemon=True)
    peer.start()
    theirs.close()
    shared, step = tandem.SharedArray(pair[0], None, (20, 50), np.uint32), stepper(pair[0])
    shared.send(link)
    shared.on(pair[0])[...] = 0
    for _ in range(2):
        link.send(shared.release())
        step(shared.acquire(link.recv()).reshape(-1), 1)
    link.send(0)
    peer.join(60)
    assert peer.exitcode == 0
    assert (shared.on(pair[0]).numpy() == 70).all()
