"""What a plugin is, what it may ask of profconv, and one call of it."""

from __future__ import annotations

import io
import json
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

from . import plugin_pb2 as pb
from .codec import Decoder, Encoder
from .model import Map
from .tables import FIRST_OPTIONAL_FIELD, to_bytes, to_text, unknown_fields

DATA_SIZE = 1 << 20
# The latest version of the protocol that profconv speaks too.
VERSION = 2 if "2" in os.environ.get("PLUGIN_PROTOCOL_VERSIONS", "").split(",") else 1


@dataclass
class Remedy:
    """A next step that changes a setting, which each command words in its own way."""

    setting: str
    text: str
    value: str = ""

    def message(self) -> Any:
        return pb.Remedy(**{name: to_bytes(text) for name, text in vars(self).items()})


class Error(Exception):
    """A fault of the data. Give the cause and the next step."""

    kind = "DATA"

    def __init__(self, text: str, remedy: Remedy | None = None) -> None:
        super().__init__(f"{text}; {remedy.text}" if remedy else text)
        self.remedy = remedy

    def about(self, name: str) -> Error:
        """Return the error with the name of an input before it."""
        error = Error(f"{name}: {self}")
        error.remedy = self.remedy
        return error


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
    use: str = "NO_USE"  # or READS_FILE, WRITES_FILE, CHOOSES_EVENT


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
    holds: int = 1  # the sum of 1 for samples, 2 for counters, 4 for addresses, 8 for the heap and 16 for its addresses
    symbolizes: bool = False
    extensions: Sequence[str] = ()
    compilers: Sequence[str] = ()
    # It is given READ, TRANSFORM or WRITE before any input is read, and raises UsageError.
    check: Callable[[Env, str], None] | None = None
    # It returns the files of a directory that is one input, or none.
    detect_directory: Callable[[str], Sequence[str]] | None = None
    needs: int = 0  # the parts that transform works on, as in holds; by default, any
    consumes: int = 0  # the parts that it uses up and leaves empty
    keeps_versions: bool = False
    yields: bool = False


class Env:
    """The options of a call, and the way to the user. start is the Start message."""

    def __init__(self, received: Iterator[Any], send: Callable[..., None]) -> None:
        self.start = next(received).start
        self.options = {k: to_text(v) for k, v in self.start.options.items()}
        self._received, self._send = received, send
        self._asking = threading.Lock()
        self._further: list[BinaryIO] = []

    def flag(self, name: str) -> bool:
        return self.options.get(name, "").lower() in ("1", "t", "true")

    def note(self, text: str) -> None:
        """Add a line to the closing summary."""
        self.report("NOTE", text=text)

    def warn(self, code: str, n: int, text: str, remedy: Remedy | None = None, cause: str = "") -> None:
        """Report n occurrences of something that may make the profile worse. Texts with one cause are shown once."""
        if n:
            text = f"{text}; {remedy.text}" if remedy else text
            self.report(
                "WARNING", code, text, count=n, cause=to_bytes(cause), remedy=remedy.message() if remedy else None
            )

    def version(self, version: int) -> None:
        """Report the version of the format that an input is in."""
        if VERSION > 1:
            self.report("VERSION", count=version)

    def detail(self, key: str, item: object) -> None:
        """Append an item to a list under "details" in the report."""
        if VERSION > 1:
            self.report("DETAIL", key, json.dumps(item, allow_nan=False))

    def create_output(self, path: str) -> BinaryIO:
        """Start a further output, which replaces its file only if the whole run succeeds."""
        if VERSION == 1:
            raise Error(f"cannot write {path}: this profconv takes no further output; use a newer one")
        number = len(self._further) + 1
        self.ask(id=number, create_output={"path": to_bytes(path)})
        output = Output(lambda data: self._send(further_output={"id": number, "data": data}))
        self._further.append(io.BufferedWriter(output, DATA_SIZE))
        return self._further[-1]

    def close_outputs(self) -> None:
        for output in self._further:
            output.close()

    def unmixed(self, name: str, cause: str) -> None:
        """Leave out an input that does not mix with the rest, or raise Error."""
        if self.start.may_set_aside:
            self._send(set_aside=to_bytes(name))
        else:
            self.damaged(name, Error(cause))

    def damaged(self, name: str, error: Error) -> None:
        """Leave out an input that cannot be read, or raise Error."""
        if not self.start.skip_damaged:
            raise error.about(name)
        self.report("DAMAGED", name, str(error), count=1)

    def tally(self, unit: str, outcome: str, n: int) -> None:
        """Report what became of n things."""
        if n:
            self.report("TALLY", unit, outcome, count=n)

    def progress(self, done: int, total: int = 0) -> None:
        self.report("PROGRESS", count=done, total=total)

    def report(self, kind: str, key: str = "", text: str = "", **fields: Any) -> None:
        texts = {"key": to_bytes(key), "text": to_bytes(text)}
        self._send(message=pb.Message(kind=kind, **texts, **fields))

    def find_binary(self, build_id: str = "", path: str = "", needs_code: bool = False) -> Any:
        """Return a FoundBinary message, or raise Error."""
        query = {"build_id": build_id, "path": to_bytes(path), "needs_code": needs_code}
        return self.ask(find_binary=query).binary

    def ask(self, **request: Any) -> Any:
        with self._asking:
            self._send(request=pb.Request(**request))
            reply = next(self._received).reply
        if reply.HasField("failure"):
            kind = UsageError if reply.failure.kind == pb.Failure.USAGE else Error
            raise kind(to_text(reply.failure.text))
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
    def __init__(self, send: Callable[[bytes], None]) -> None:
        self.send = send

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        piece = bytes(data[:DATA_SIZE])
        self.send(piece)
        return len(piece)


def run(plugins: dict[str, Plugin], received: Iterator[Any], send: Callable[..., None]) -> None:
    """Do what a Run call asks. send takes the fields of a FromPlugin message."""
    env = Env(received, send)
    plugin, role = plugins[env.start.plugin], env.start.role
    m = Map() if role == pb.Start.READ or env.start.check else receive_map(env, received)
    # A host of version 1 asks for no check.
    if plugin.check and (env.start.check or VERSION == 1):
        plugin.check(env, pb.Start.Role.Name(role))
    if env.start.check:
        return
    encoder = Encoder(lambda chunk: send(chunk=chunk))
    if role == pb.Start.READ and plugin.read:
        read_all(env, plugin.read, encoder)
    elif role == pb.Start.TRANSFORM and plugin.transform:
        plugin.transform(env, m)
        encoder.add(m)
    elif role == pb.Start.WRITE and plugin.write:
        with io.BufferedWriter(Output(lambda data: send(output=data)), DATA_SIZE) as output:
            plugin.write(env, m, output)
    env.close_outputs()


def receive_map(env: Env, received: Iterator[Any]) -> Map:
    decoder = Decoder()
    unknown: set[int] = set()
    while (message := next(received)).HasField("chunk"):
        unknown.update(unknown_fields(message.chunk))
        decoder.add(message.chunk)
    if unknown and min(unknown) < FIRST_OPTIONAL_FIELD:
        raise Error("the map has a table that only a later release knows; give the plugin a newer Python base")
    if unknown:
        env.note("some optional tables of a later release are left out; a newer release keeps them")
    return decoder.map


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
            env.damaged(name, error if isinstance(error, Error) else Error(str(error)))
            continue
        first = first or Map(sample_kind=m.sample_kind, counter_kind=m.counter_kind)
        if (m.sample_kind, m.counter_kind) != (first.sample_kind, first.counter_kind):
            env.unmixed(name, "it is another kind of profile; convert it separately")
            continue
        encoder.add(m, source.weight)
        env.progress(index + 1, len(env.start.inputs))


def open_input(env: Env, index: int) -> BinaryIO:
    if path := env.start.inputs[index].path:
        return open(path, "rb")
    return io.BufferedReader(Stream(env, index))
