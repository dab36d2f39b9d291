#!/usr/bin/python3
"""Uses the parts of the Python base that the example does not."""

from typing import BinaryIO

from profconv import Env, Map, Plugin, serve


def write(env: Env, _: Map, output: BinaryIO) -> None:
    env.warn("a-code", 2, "a warning")
    output.write(env.find_binary("aa").debug_path)
    output.write(b"0123456" * (1 << 20))


def crash(_env: Env, m: Map) -> None:
    m.listed.remove("absent")


serve(
    Plugin(name="identity", doc="", transform=lambda _env, _map: None),
    Plugin(name="large", doc="", write=write),
    Plugin(name="crashes", doc="", transform=crash),
)
