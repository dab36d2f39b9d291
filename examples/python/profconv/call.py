"""What a plugin is, what it may ask of profconv, and one call of it."""

from __future__ import annotations

import io
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

from . import plugin_pb2 as pb
from .codec import Decoder, Encoder, to_bytes, to_text
from .model import Map

DATA_SIZE = 1 << 20


class Error(Exception):
    """A fault of the data. Give the cause and the next step."""

    kind = "DATA"


class UsageError(Error):
    """A fault in what the user asked for."""

    kind = "USAGE"


@dataclass
class Option:
    name: str
    doc: str
    kind: str = "FLAG"  # or INTEGER, NUMBER, TEXT, PATTERN
    default_value: str = ""
    choices: Sequence[str] = ()


@dataclass
class Plugin:
    """A format, a step, or both: set the functions that it has."""

    name: str
    doc: str
    options: Sequence[Option] = ()
    detect: Callable[[bytes], bool] | None = None
    # It reads one input. Weights, merging and --skip-damaged are taken care of.
    read: Callable[[Env, BinaryIO], Map] | None = None
    transform: Callable[[Env, Map], None] | None = None
    write: Callable[[Env, Map, BinaryIO], None] | None = None
    holds: int = 1  # the sum of 1 for samples, 2 for counters and 4 for addresses
    symbolizes: bool = False
    extensions: Sequence[str] = ()
    compilers: Sequence[str] = ()


class Env:
    """The options of a call, and the way to the user. start is the Start message."""

    def __init__(self, received: Iterator[Any], send: Callable[..., None]) -> None:
        self.start = next(received).start
        self.options = {k: to_text(v) for k, v in self.start.options.items()}
        self._received, self._send = received, send
        self._asking = threading.Lock()

    def flag(self, name: str) -> bool:
        return self.options.get(name, "").lower() in ("1", "t", "true")

    def note(self, text: str) -> None:
        """Add a line to the closing summary."""
        self.report("NOTE", text=text)

    def warn(self, code: str, n: int, text: str) -> None:
        """Report n occurrences of something that may make the profile worse."""
        if n:
            self.report("WARNING", code, text, count=n)

    def tally(self, unit: str, outcome: str, n: int) -> None:
        """Report what became of n things."""
        if n:
            self.report("TALLY", unit, outcome, count=n)

    def progress(self, done: int, total: int = 0) -> None:
        self.report("PROGRESS", count=done, total=total)

    def report(self, kind: str, key: str = "", text: str = "", **numbers: int) -> None:
        texts = {"key": to_bytes(key), "text": to_bytes(text)}
        self._send(message=pb.Message(kind=kind, **texts, **numbers))

    def find_binary(self, build_id: str = "", path: str = "", needs_code: bool = False) -> Any:
        """Return a FoundBinary message, or raise Error."""
        query = {"build_id": build_id, "path": to_bytes(path), "needs_code": needs_code}
        return self.ask(find_binary=query).binary

    def ask(self, **request: Any) -> Any:
        with self._asking:
            self._send(request=pb.Request(**request))
            reply = next(self._received).reply
        if reply.HasField("failure"):
            raise Error(to_text(reply.failure.text))
        return reply


class Stream(io.RawIOBase):
    """An input that only profconv can read, such as a pipe."""

    def __init__(self, env: Env, index: int) -> None:
        self.env = env
        self.request = {"input": index, "handle": index}
        self.unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self.unread:
            self.unread = memoryview(self.env.ask(read_input=self.request).data)
        n = min(len(buffer), len(self.unread))
        buffer[:n], self.unread = self.unread[:n], self.unread[n:]
        return n

    def close(self) -> None:
        if not self.closed:
            super().close()
            self.env.ask(read_input={**self.request, "close": True})


class Output(io.RawIOBase):
    def __init__(self, send: Callable[..., None]) -> None:
        self.send = send

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        piece = bytes(data[:DATA_SIZE])
        self.send(output=piece)
        return len(piece)


def run(plugins: dict[str, Plugin], received: Iterator[Any], send: Callable[..., None]) -> None:
    """Do what a Run call asks. send takes the fields of a FromPlugin message."""
    env = Env(received, send)
    plugin, role = plugins[env.start.plugin], env.start.role
    encoder = Encoder(lambda chunk: send(chunk=chunk))
    if role == pb.Start.READ and plugin.read:
        read_all(env, plugin.read, encoder)
        return
    decoder = Decoder()
    while (message := next(received)).HasField("chunk"):
        decoder.add(message.chunk)
    if role == pb.Start.TRANSFORM and plugin.transform:
        plugin.transform(env, decoder.map)
        encoder.add(decoder.map)
    elif role == pb.Start.WRITE and plugin.write:
        with io.BufferedWriter(Output(send), DATA_SIZE) as output:
            plugin.write(env, decoder.map, output)


def read_all(env: Env, read: Callable[[Env, BinaryIO], Map], encoder: Encoder) -> None:
    first: Map | None = None
    for index, source in enumerate(env.start.inputs):
        name = to_text(source.name)
        try:
            with open_input(env, index) as file:
                m = read(env, file)
        except UsageError:
            raise
        except (Error, OSError) as error:
            if not env.start.skip_damaged:
                raise Error(f"{name}: {error}") from error
            env.report("DAMAGED", name, str(error), count=1)
            continue
        first = first or Map(sample_kind=m.sample_kind, counter_kind=m.counter_kind)
        if (m.sample_kind, m.counter_kind) != (first.sample_kind, first.counter_kind):
            raise Error(f"{name} is another kind of profile; convert it separately")
        encoder.add(m, source.weight)
        env.progress(index + 1, len(env.start.inputs))


def open_input(env: Env, index: int) -> BinaryIO:
    if path := env.start.inputs[index].path:
        return open(path, "rb")
    return io.BufferedReader(Stream(env, index))
