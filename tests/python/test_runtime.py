import gc
import threading
import time

import kiln
import numpy as np
import pytest

KERNELS = """
@kernel void axpy(const int n, const double a, const double* x, double* y) {
  for (int i = 0; i < n; ++i; @tile(BLOCK, @outer, @inner)) y[i] += a * x[i];
}
typedef struct { int count; double value; } Fill;
@kernel void fill(const Fill how, const bool doubles, const double* unused, double* y) {
  for (int i = 0; i < how.count; ++i; @tile(BLOCK, @outer, @inner))
    y[i] = how.value * (doubles ? 2 : 1) + (unused ? 100 : 0);
}
@kernel void spin(const long steps, double* y) {
  for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) {
    double z = y[0];
    for (long k = 0; k < steps; ++k) z = 0.5 * z + 1;
    y[0] = z;
  }
}
"""


def build(device, name):
    return device.build_text(KERNELS, name, {"BLOCK": 64})


@pytest.mark.parametrize("dtype", ["float64", "float32", "int32", "uint8", "int64", "bool"])
def test_buffers_hold_what_was_written(device, dtype):
    values = (np.arange(12).reshape(3, 4).T % 3).astype(dtype)
    buffer = device.upload(values)
    assert (len(buffer), buffer.dtype) == (12, values.dtype)
    buffer[2:5].zero()
    buffer[-2:].write(buffer[:2])
    expected = values.ravel()
    expected[2:5] = 0
    expected[-2:] = expected[:2]
    np.testing.assert_array_equal(buffer, expected)
    assert len(device.zeros(0, dtype).numpy()) == 0


def test_an_upload_changes_no_integer(device):
    assert device.upload([1, 255], "uint8").numpy().tolist() == [1, 255]
    assert device.upload(np.array([1.5, 2], ">f8")).numpy().tolist() == [1.5, 2]
    for values, dtype in [([1, 256], "uint8"), ([-1], "uint64"), ([1 << 63], "int64")]:
        with pytest.raises(kiln.InputError, match=f"{values[-1]} does not fit {dtype}"):
            device.upload(values, dtype)
    with pytest.raises(kiln.InputError, match="int32.*float64"):
        device.zeros(1, "int32").write([1.5])


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.longdouble, np.uint8, np.bool_])
def test_numpy_scalars_are_numbers(device, kind):
    y = device.zeros(1)
    build(device, "axpy")(1, kind(1), device.upload([3.0]), y)
    assert y.numpy()[0] == 3


def test_kernels_take_numbers_structs_and_null(device, tmp_path):
    path = tmp_path / "é k.okl"
    path.write_text(KERNELS)
    y = device.zeros(4)
    how = np.array((3, 1.5), np.dtype([("count", "i4"), ("value", "f8")], align=True))[()]
    device.build(path, "fill", {"BLOCK": 64})(how, True, None, y)
    build(device, "axpy")(np.int64(4), 2, device.upload([1.0, 2, 3, 4]), y)
    assert y.numpy().tolist() == [5, 7, 9, 8]


def test_numpy_arrays_are_used_in_place():
    device = kiln.Device("cpu")
    x, y = np.arange(6.0), np.ones((2, 3))
    x.flags.writeable = False
    build(device, "axpy")(6, 2.0, x, y)
    assert y.ravel().tolist() == [1, 3, 5, 7, 9, 11]
    buffer = device.wrap(y)
    assert np.shares_memory(np.from_dlpack(buffer), y)


def test_shared_memory_outlives_its_first_owner():
    device = kiln.Device("cpu")
    part = device.wrap(np.full(1 << 20, 7.0))[5:8]
    view = np.from_dlpack(device.upload(np.full(1 << 20, 8.0)))
    gc.collect()
    assert (part.numpy().sum(), view.sum()) == (21, 8 << 20)


@pytest.mark.parametrize(
    ("y", "words"),
    [
        (np.zeros(8)[::2], "argument 4.*contiguous"),
        (np.zeros(4)[::-1], "argument 4.*contiguous"),
        (np.zeros((2, 2), order="F"), "argument 4.*by rows"),
        (np.frombuffer(bytes(32)), "argument 4.*read-only"),
        (np.zeros(4, "float32"), "float"),
        (np.zeros(4, "complex128"), "float64"),
        ([0.0] * 4, "not list"),
        (np.clongdouble(1), "argument 4.*plain numbers"),
        (1 << 70, "64 bits"),
    ],
)
def test_a_wrong_argument_is_named(y, words):
    with pytest.raises(kiln.InputError, match=words):
        build(kiln.Device("cpu"), "axpy")(4, 1.0, np.zeros(4), y)


def test_a_read_only_array_of_any_library_is_not_written(device):
    class Lent:
        def __dlpack_device__(self):
            return device.zeros(1).__dlpack_device__()

        def __dlpack__(self, stream=None, **options):
            return np.frombuffer(bytes(32)).__dlpack__(**options)

    with pytest.raises(kiln.InputError, match="read-only"):
        build(device, "axpy")(4, 1.0, device.zeros(4), Lent())


def test_errors_are_also_pythons_own(device):
    with pytest.raises(kiln.CompileError, match="<text>:2"):
        device.build_text("\n@kernel void k( {", "k")
    with pytest.raises(OSError, match="missing.okl"):
        device.build("missing.okl", "k")
    with pytest.raises(MemoryError):
        device.empty(1 << 62)
    with pytest.raises(ValueError, match="3 of double"):
        device.zeros(4).write([1, 2, 3])
    with pytest.raises(ValueError, match="numpy"):
        max(device.zeros(4))


def test_other_threads_run_during_a_kernel():
    device = kiln.Device("cpu")
    worker = threading.Thread(target=build(device, "spin"), args=(200_000_000, device.zeros(1)))
    worker.start()
    turns = 0
    while worker.is_alive():
        time.sleep(0.001)
        turns += 1
    assert turns > 5


@pytest.mark.parametrize("name", ["torch", "cupy"])
@pytest.mark.parametrize("has_own_stream", [False, True])
def test_gpu_arrays_are_updated_in_place_and_in_order(device, name, has_own_stream):
    if not device.is_gpu:
        pytest.skip("for a GPU")
    library = pytest.importorskip(name)
    place = {"device": "cuda"} if name == "torch" else {}
    if name == "torch":
        scope = library.cuda.stream(library.cuda.Stream() if has_own_stream else None)
    else:
        streams = library.cuda.Stream
        scope = streams(non_blocking=True) if has_own_stream else streams.null
    n = 1 << 26
    axpy, spin = build(device, "axpy"), build(device, "spin")
    with scope:
        x, y = (library.zeros(n, dtype=library.float64, **place) for _ in range(2))
        for _ in range(20):
            x += 1
            axpy(n, 1.0, x, y)
            y += 1
        assert (float(y.min()), float(y.max())) == (230, 230)
        buffer = device.zeros(1)
        spin(20_000_000, buffer)
        assert float(library.from_dlpack(buffer)[0]) == 2
    with pytest.raises(kiln.InputError, match="upload"):
        axpy(1, 1.0, np.zeros(1), y)
