"""`.tflite` files, through LiteRT with XNNPACK or a delegate."""

import math
import threading
from collections import Counter, defaultdict
from contextlib import nullcontext
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert import interpreter as litert
from flatbuffers.number_types import Uint32Flags
from flatbuffers.table import Table

from sarnets.core.errors import ModelError, first_line
from sarnets.runtime.card import CARD_NAME, SIZE_STEP_PX
from sarnets.runtime.runners.base import Outputs, Runner, stored_card

_MODEL_BUFFERS, _MODEL_METADATA, _METADATA_NAME, _METADATA_BUFFER, _BUFFER_DATA = 12, 16, 4, 6, 4
_USUAL_SHAPES, _USUAL_AFTER, _SMALL_PX, _SMALL_BYTES = 4, 50, 512**2, 2**22


class _Session:
    """One interpreter, which serves one thread at a time."""

    def __init__(self, content: bytes, threads: int, delegates: list) -> None:
        self.interpreter = litert.Interpreter(None, content, delegates, threads)
        (signature,) = self.interpreter.get_signature_list()
        bound = self.interpreter.get_signature_runner(signature)
        (self.input,), self.outputs = bound.get_input_details().values(), bound.get_output_details()
        del bound  # While one is alive, the interpreter refuses to resize.
        side = int(self.input["shape_signature"][1])
        self.size_px = side if side > 0 else None
        self.shape: tuple[int, ...] = ()
        self._resize((1, *[self.size_px or SIZE_STEP_PX] * 2, int(self.input["shape"][3])))

    def _resize(self, shape: tuple[int, ...]) -> None:
        if shape != self.shape:
            self.interpreter.resize_tensor_input(self.input["index"], shape)
            self.interpreter.allocate_tensors()
            self.shape = shape

    def run(self, batch: np.ndarray) -> Outputs:
        """One image at a time, which is as fast as a batch and keeps to one shape."""
        self._resize((1, *batch.shape[1:]))
        stored: dict[str, list[np.ndarray]] = {name: [] for name in self.outputs}
        for image in batch:
            self.interpreter.set_tensor(self.input["index"], image[None])
            self.interpreter.invoke()
            for name, detail in self.outputs.items():
                stored[name].append(self.interpreter.get_tensor(detail["index"]))
        return {name: _dequantised(stored[name], *detail["quantization"]) for name, detail in self.outputs.items()}


def _dequantised(stored: list[np.ndarray], scale: float, zero: int) -> np.ndarray:
    if not scale:
        return np.concatenate(stored)
    values = np.concatenate(stored, dtype=np.float32)
    values -= np.float32(zero)
    values *= np.float32(scale)
    return values


class LiteRtRunner(Runner):
    takes_batches = True

    def __init__(self, path: Path, threads: int, delegate: str | None = None) -> None:
        self.content, self.threads = path.read_bytes(), threads
        self.delegates = [_load_delegate(delegate)] if delegate else []
        # An accelerator is one device, while a CPU does best with an interpreter for each caller.
        self.turn = threading.Lock() if delegate else nullcontext()
        first = _Session(self.content, threads, self.delegates)
        self.idle: dict[tuple, list[_Session]] = defaultdict(list, {(threads, None): [first]})
        self.uses: Counter[tuple[int, ...]] = Counter()
        self.usual: set[tuple[int, ...]] = set()
        self.card, self.size_px = stored_card(_card_text(self.content), list(first.outputs)), first.size_px
        (scale, zero), self.dtype = first.input["quantization"], first.input["dtype"]
        self.levels = None
        if scale:
            limits = np.iinfo(self.dtype)
            self.levels = np.clip(np.round(np.arange(256) / scale + zero), limits.min, limits.max).astype(self.dtype)
            self.is_shifted = self.levels.itemsize == 1 and bool(np.all(np.diff(self.levels) == 1))

    def infer(self, images: np.ndarray, threads: int) -> Outputs:
        batch = self.batch_of(self._quantised(images), self.dtype)
        idle = self.idle[(self.threads, None) if self.delegates else (threads, self._if_usual(*images.shape))]
        with self.turn:
            try:
                session = idle.pop()
            except IndexError:
                session = _Session(self.content, threads, self.delegates)
            try:
                outputs = session.run(batch)
            except RuntimeError as error:
                raise ModelError(f"{self.name}: does not run, and may be damaged: {first_line(error)}") from error
            idle.append(session)
        return outputs

    def _quantised(self, images: np.ndarray) -> np.ndarray:
        if self.levels is None:
            return images
        if self.is_shifted:  # As nearly every int8 model's are, which is ten times as quick as a table.
            return (images + self.levels.view(np.uint8)[0]).view(self.dtype)
        return cv2.LUT(images.reshape(-1, images.shape[-1]), self.levels).reshape(images.shape)

    def _if_usual(self, count: int, *shape: int) -> tuple[int, ...] | None:
        """The first few small shapes that keep coming get interpreters of their own.

        Resizing one takes a third as long as a chip's pass, and holds Python's lock meanwhile.
        """
        is_cheap = math.prod(shape) <= _SMALL_PX and len(self.content) <= _SMALL_BYTES
        if is_cheap and not self.size_px and len(self.usual) < _USUAL_SHAPES:
            self.uses[shape] += count
            if self.uses[shape] > _USUAL_AFTER:
                self.usual.add(shape)
        return shape if shape in self.usual else None


def _card_text(content: bytes) -> bytes | None:
    """By the schema's field offsets: importing its generated module would add a tenth to a short run."""
    model = Table(content, int.from_bytes(content[:4], "little"))
    for entry in _tables(model, _MODEL_METADATA):
        if _bytes(entry, _METADATA_NAME) == CARD_NAME.encode():
            buffer = _tables(model, _MODEL_BUFFERS)[entry.GetSlot(_METADATA_BUFFER, 0, Uint32Flags)]
            return _bytes(buffer, _BUFFER_DATA)
    return None


def _tables(parent: Table, field: int) -> list[Table]:
    offset = parent.Offset(field)
    places = (parent.Vector(offset) + 4 * index for index in range(offset and parent.VectorLen(offset)))
    return [Table(parent.Bytes, parent.Indirect(place)) for place in places]


def _bytes(table: Table, field: int) -> bytes:
    return table.String(table.Pos + table.Offset(field)) if table.Offset(field) else b""


def _load_delegate(library: str) -> litert.Delegate:
    try:
        return litert.load_delegate(library)
    except (OSError, ValueError, AttributeError) as error:
        raise ModelError(f"the delegate {library} did not load: {first_line(error)}") from error
