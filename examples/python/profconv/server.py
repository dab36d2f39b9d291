"""The handshake and the gRPC service."""

import os
import queue
import sys
import threading
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc  # type: ignore[import-untyped]

from . import plugin_pb2 as pb
from .call import VERSION, Error, Plugin, run
from .tables import to_bytes, to_text


class Service:
    def __init__(self, plugins: tuple[Plugin, ...]) -> None:
        self.plugins = {plugin.name: plugin for plugin in plugins}

    def describe(self, _request: Any, _context: Any) -> Any:
        return pb.DescribeReply(plugins=[describe(p) for p in self.plugins.values()])

    def detect(self, request: Any, _context: Any) -> Any:
        plugin = self.plugins[request.plugin]
        if request.directory and plugin.detect_directory:
            return pb.DetectReply(files=map(to_bytes, plugin.detect_directory(to_text(request.directory))))
        return pb.DetectReply(detected=bool(plugin.detect and plugin.detect(request.head)))

    def run(self, received: Iterator[Any], _context: Any) -> Iterator[Any]:
        """gRPC wants a generator, so the plugin runs in a thread that feeds one."""
        outbox: queue.Queue[Any] = queue.Queue(maxsize=4)

        def send(**fields: Any) -> None:
            outbox.put(pb.FromPlugin(**fields))

        def work() -> None:
            failure = None
            try:
                run(self.plugins, received, send)
            except Error as error:
                remedy = error.remedy.message() if error.remedy else None
                failure = pb.Failure(kind=error.kind, text=to_bytes(str(error)), remedy=remedy)
            except BaseException as error:
                traceback.print_exc()
                failure = pb.Failure(kind="BUG", text=to_bytes(repr(error)))
            send(done=pb.Done(failure=failure))

        threading.Thread(target=work, daemon=True).start()
        while not (message := outbox.get()).HasField("done"):
            yield message
        yield message


def describe(plugin: Plugin) -> Any:
    return pb.Plugin(
        name=plugin.name,
        doc=plugin.doc,
        options=[vars(option) for option in plugin.options],
        detects=plugin.detect is not None,
        reads=plugin.read is not None,
        transforms=plugin.transform is not None,
        writes=plugin.write is not None,
        holds=plugin.holds,
        symbolizes=plugin.symbolizes,
        extensions=plugin.extensions,
        compilers=plugin.compilers,
        checks=plugin.check is not None,
        detects_directory=plugin.detect_directory is not None,
        needs=plugin.needs,
        consumes=plugin.consumes,
        keeps_versions=plugin.keeps_versions,
        yields=plugin.yields,
    )


def serve(*plugins: Plugin) -> None:
    """Serve the plugins until the profconv that started this process ends it."""
    if os.environ.get("PROFCONV_PLUGIN") != "symbolmap":
        sys.exit(f"this is a plugin; try: profconv plugins --plugin {sys.argv[0]}")
    service = Service(plugins)
    unary = grpc.unary_unary_rpc_method_handler
    streaming = grpc.stream_stream_rpc_method_handler

    def serialize(message: Any) -> Any:
        return message.SerializeToString()

    methods = {
        "Describe": unary(service.describe, pb.DescribeRequest.FromString, serialize),
        "Detect": unary(service.detect, pb.DetectRequest.FromString, serialize),
        "Run": streaming(service.run, pb.FromHost.FromString, serialize),
    }
    server = grpc.server(
        ThreadPoolExecutor(),
        [grpc.method_handlers_generic_handler("profconv.plugin.v1.Plugins", methods)],
        options=[("grpc.max_receive_message_length", -1)],
    )
    socket = os.path.join(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "socket")
    server.add_insecure_port("unix:" + socket)
    server.start()
    print(f"1|{VERSION}|unix|{socket}|grpc", flush=True)
    server.wait_for_termination()
