"""A base for plugins of profconv. Copy this folder beside your plugin."""

from .call import Env, Error, Option, Plugin, UsageError
from .model import Binary, BinaryID, Function, Map, Position, Symbol
from .server import serve

__all__ = [
    "Binary",
    "BinaryID",
    "Env",
    "Error",
    "Function",
    "Map",
    "Option",
    "Plugin",
    "Position",
    "Symbol",
    "UsageError",
    "serve",
]
