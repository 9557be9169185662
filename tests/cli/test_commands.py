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


@pytest.mark.parametrize(
    "command", ["", "devices", "fft", "demo", "selftest", "bench", "cache", "replay"]
)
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
        ("bench --shapes 64,8x", '"8x"'),
        ("bench --shapes 2x2x2x2", "one to three"),
        ("bench --shapes 4000000000x4000000000", "--shapes"),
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
    assert (report.count("  ok "), report.count("  skipped ")) == (12, 3)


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


def run_bench(on_device, tmp_path, *options):
    """Returns the finished process, and the device's tables with their rows by name."""
    results = tmp_path / "bench.json"
    done = on_device("bench", "--size=1", "--rounds=1", "--json", results, *options)
    device = json.loads(results.read_text())["devices"][0]
    return done, {
        key: {row["name"]: row for row in rows}
        for key, rows in device.items()
        if isinstance(rows, list)
    }


def test_bench(on_device, tmp_path):
    done, tables = run_bench(on_device, tmp_path, "--filter=256,512,64x64")
    assert "case 3 of 3" in done.stderr
    assert b"geometric mean" in done.stdout
    complex_cases, real_cases = ["c64 256", "c64 64x64"], ["f32 256", "f32 64x64"]
    expected = {
        "suite": ("forward", complex_cases),
        "pair": ("forward and inverse", complex_cases),
        "native": ("native forward", complex_cases),
        "lengths": ("lengths, in copies", ["c64 256", "c64 512"]),
        "r2c": ("R2C", real_cases),
        "c2r": ("C2R", real_cases),
        "convolution": ("convolution to 4096", ["c64 256"]),
    }
    for key, (figure, names) in expected.items():
        assert list(tables[key]) == [*names, "geometric mean"]
        rows = [tables[key][name] for name in names]
        for row in rows:
            assert row["speedup"] == pytest.approx(row["direct_ms"] / row["tandem_ms"], rel=1e-4)
            assert row["engine"]
            assert row["passes"] >= 1
            assert row["direct_workspace_mib"] >= 0
        column, worst = ("tandem_copies", max) if key == "lengths" else ("speedup", min)
        values = [row[column] for row in rows]
        summed = tables["summary"][figure]
        assert summed["mean"] == pytest.approx(np.exp(np.log(values).mean()), rel=1e-4)
        assert summed["worst"] == worst(values)
    assert all(tables["suite"][name]["staging_copies"] == 0 for name in complex_cases)
    assert all(tables["native"][name]["engine"] == "native" for name in complex_cases)
    assert tables["summary"]["R2C and C2R"]["cases"] == 4
    assert all(tables["planning"][name]["warm_ms"] > 0 for name in complex_cases)
    assert len(tables["latency"]) == 2
    assert tables["pipeline"]["upload, FFT, download"]["gb_per_s"] > 0


def test_bench_of_random_problems(on_device, tmp_path):
    """Of the 100, the size and the filter leave two."""
    options = "--size=2", "--parts=random", "--filter=f32 72,c64 28,f32 28"
    _, tables = run_bench(on_device, tmp_path, *options)
    assert list(tables["random"]) == ["c64 28", "f32 72", "geometric mean"]
    assert all(1 <= tables["random"][name]["data_mib"] <= 2 for name in ("c64 28", "f32 72"))
    assert (
        tables["summary"]["random problems"]["mean"]
        == tables["random"]["geometric mean"]["speedup"]
    )
    assert "no case" in on_device("bench", *options, "--seed=2", status=1).stderr


def test_bench_of_other_shapes(on_device, tmp_path):
    options = "--shapes=c64 5x9,f32 30", "--parts=r2c,convolution", "--engine=vendor"
    _, tables = run_bench(on_device, tmp_path, *options)
    assert set(tables) == {"r2c", "convolution", "summary"}
    assert list(tables["r2c"]) == ["f32 5x9", "f32 30", "geometric mean"]
    assert tables["r2c"]["f32 30"]["engine"] in ("vkfft", "cufft")
    assert tables["convolution"]["c64 5x9"]["speedup"] > 0


def test_bench_of_bluestein_in_one_kernel(on_device, tmp_path):
    """A speed-up is given only if the vendor's library is right both in Tandem and on its own."""
    options = "--shapes=c64 139", "--parts=pair", "--engine=vendor"
    _, tables = run_bench(on_device, tmp_path, *options)
    assert tables["pair"]["c64 139"]["speedup"] > 0


@pytest.mark.parametrize(
    ("option", "cause"), [("--filter=5", "no case"), ("--engine=fftw", "fftw")]
)
def test_bench_refusals(on_device, option, cause):
    assert cause in on_device("bench", "--size=1", option, status=1).stderr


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
