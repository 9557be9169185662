"""The commands other than `tandem fft`."""

import json
import os
import re

import numpy as np
import pytest

NO_DRIVERS = {
    "VK_DRIVER_FILES": "/dev/null",
    "VK_ICD_FILENAMES": "/dev/null",
    "CUDA_VISIBLE_DEVICES": "",
    "TANDEM_DEVICE": "",
}


@pytest.mark.parametrize("command", ["", "devices", "fft", "demo", "selftest", "bench", "cache"])
def test_help(tandem, command):
    assert tandem(*command.split(), "--help").stdout.startswith(f"Usage: tandem {command}".encode())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("transform", "not a command"),
        ("fft in.npy", "IN.npy OUT.npy"),
        ("fft a b c", '"c"'),
        ("fft a b --fast", "--fast"),
        ("fft a b --norm", "needs a value"),
        ("fft a b --length 4", "--inverse --real"),
        ("cache purge", "purge"),
        ("bench --size 0", "--size"),
        ("bench --parts all", "suite"),
    ],
)
def test_usage_mistakes(tandem, arguments, cause):
    assert cause in tandem(*arguments.split(), status=2).stderr


def test_without_any_driver(tandem):
    listing = tandem("devices", env=NO_DRIVERS).stdout.decode()
    assert re.fullmatch(r"cuda  unavailable: .+\nvulkan  unavailable: .+\n", listing)
    assert "no device was found" in tandem("demo", env=NO_DRIVERS, status=1).stderr


def test_demo(on_device):
    assert re.search(r"ok +f32 512x512", on_device().stdout.decode())


def test_selftest(on_device):
    report = on_device("selftest", env={"TANDEM_DISABLE": "f64"}).stdout.decode()
    assert (report.count("  ok "), report.count("  skipped ")) == (10, 3)


def check_second_process_compiles_nothing(tandem, cache, work):
    env = {"TANDEM_CACHE_DIR": str(cache)}

    def entries_after_work():
        work(env)
        # An entry that is written again is a new file.
        return {path.name: path.stat().st_ino for path in cache.glob("*")}

    entries = entries_after_work()
    if not entries:
        pytest.skip("needs an engine that compiles its plans")
    assert entries_after_work() == entries
    assert f"{len(entries)} entries" in tandem("cache", env=env).stdout.decode()
    for path in cache.iterdir():
        os.truncate(path, path.stat().st_size // 2)
    damaged = {path.name: path.stat().st_size for path in cache.iterdir()}
    assert entries_after_work().keys() == entries.keys()
    assert all(path.stat().st_size > damaged[path.name] for path in cache.iterdir())
    assert " 0 entries" in tandem("cache", "clear", env=env).stdout.decode()


def test_cached_transform(on_device, tmp_path):
    np.save(tmp_path / "in.npy", np.ones((6, 4), np.float32))

    def transform(env):
        on_device("fft", tmp_path / "in.npy", tmp_path / "out.npy", "--axes", "0", env=env)
        np.testing.assert_allclose(np.load(tmp_path / "out.npy")[:2], [[6] * 4, [0] * 4], atol=1e-6)

    check_second_process_compiles_nothing(on_device, tmp_path / "cache", transform)


def test_cached_large_plan(on_device, tmp_path):
    def plan(env):
        on_device("bench", "--size=128", "--time-plan=c64 4096x4096", env=env)

    check_second_process_compiles_nothing(on_device, tmp_path / "cache", plan)


def test_bench(on_device, tmp_path):
    results = tmp_path / "bench.json"
    done = on_device("bench", "--size=1", "--rounds=1", "--filter=c64 64,64x64", "--json", results)
    assert "case 22 of 37" in done.stderr
    assert b"geometric mean" in done.stdout
    device = json.loads(results.read_text())["devices"][0]
    assert [row["name"] for row in device["suite"]] == ["c64 64", "c64 64x64", "geometric mean"]
    for row in device["suite"][:2]:
        assert row["speedup"] == pytest.approx(row["direct_ms"] / row["tandem_ms"], rel=1e-4)
        assert row["staging_copies"] == 0
    assert len(device["latency"]) == 2
    assert device["pipeline"][-1]["gb_per_s"] > 0
    assert "no case" in on_device("bench", "--size=1", "--filter=5", status=1).stderr


def test_crossover_replaces_its_results_only_on_success(on_device, tmp_path):
    results = tmp_path / "crossover.json"
    results.write_text("precious")
    options = "--longest=256", "--json", results
    on_device(*options, "--device=metal", suffix="-crossover", status=1)
    assert results.read_text() == "precious"
    on_device(*options, suffix="-crossover")
    rows = json.loads(results.read_text())["devices"][0]["crossover"]
    assert [row["name"] for row in rows] == ["c64 256"]


def test_bench_of_sharing(on_device, tmp_path):
    results = tmp_path / "bench.json"
    done = on_device("bench", "--size=1", "--rounds=1", "--parts=sharing", "--json", results)
    device = json.loads(results.read_text())["devices"][0]
    if "hand_off" not in device:
        assert b"Sharing is not timed" in done.stdout
        pytest.skip("needs a card with both backends")
    assert [row["name"] for row in device["hand_off"]] == ["4 KiB", "1 MiB", "64 buffers of 4 KiB"]
    assert all(row["host_us"] > 0 for row in device["hand_off"])
    assert all(0 < row["host_after_wait_us"] <= row["trip_us"] for row in device["hand_off"])
    assert [row["name"] for row in device["shared_fft"]] == ["c64 1024"]
