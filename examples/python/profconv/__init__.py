"""A base for plugins of profconv. Copy this directory beside your plugin."""

from .call import Env, Error, Option, Plugin, Remedy, UsageError
from .model import Binary, BinaryID, Function, HeapAddress, HeapFrame, HeapSite, HeapStats, Map, Position, Symbol
from .server import serve

__all__ = [
    "Binary",
    "BinaryID",
    "Env",
    "Error",
    "Function",
    "HeapAddress",
    "HeapFrame",
    "HeapSite",
    "HeapStats",
    "Map",
    "Option",
    "Plugin",
    "Position",
    "Remedy",
    "Symbol",
    "UsageError",
    "serve",
]
