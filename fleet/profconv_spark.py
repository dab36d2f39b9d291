"""Runs one profconv convert on Apache Spark. See docs/fleet.md.

    spark-submit [Spark's flags] profconv_spark.py --profconv EXECUTABLE --work DIR [convert's flags] INPUT...

Inputs, outputs and the work directory are paths or s3:// addresses. Credentials come from each machine's own
environment, profile or role. This file only moves files and runs the program, which knows all about profiles.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import posixpath
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict, TypeVar

PROTOCOL = 1
SCHEME = "s3://"
TRANSFERS = 8  # at once, in one task
CHUNK = 16 << 20
FILE_COST = 256 << 10  # opening a file takes about as long as reading so many bytes

LOCAL_MASTER = re.compile(r"local(?:\[([^,]*)(,.*)?\])?")

T = TypeVar("T")
R = TypeVar("R")
Json = dict[str, Any]


class Input(TypedDict):
    """As in internal/stage. The size is negative if there is no such file."""

    name: str
    weight: int
    divisor: int
    size: int
    listed: NotRequired[bool]
    copy: NotRequired[str]


class Failure(Exception):
    """The end of a job, with its exit status. Its text is such that it can be found in Spark's account of a task."""

    def __init__(self, message: str, status: int = 1, refused: bool = False) -> None:
        super().__init__(f"profconv failure {json.dumps([message, status, refused])}")
        self.message, self.status = message, status
        self.refused = refused  # by the program, as opposed to trouble with a machine

    @staticmethod
    def behind(error: Exception) -> Failure:
        if found := re.search(r'profconv failure (\[".*\])', str(error)):
            return Failure(*json.loads(found[1]))
        lines = [line for line in str(error).splitlines() if re.search(r"(Exception|Error): ", line)]
        return Failure("Spark gave the job up: " + "\n  ".join(dict.fromkeys(lines) or [str(error)]))


def is_remote(name: str) -> bool:
    return name.startswith(SCHEME)


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    pool = ThreadPoolExecutor(TRANSFERS)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass
class Store:
    """S3, through pyarrow. It travels to tasks, so it holds no credentials."""

    endpoint: str | None
    region: str | None
    patience: float
    client: Any = field(default=None, repr=False)

    def __getstate__(self) -> Json:
        return {**self.__dict__, "client": None}

    def attempt(self, verb: str, address: str, action: Callable[[Any, str], R]) -> R:
        """Sits out an outage. A refusal gets a few seconds too, as a server that has just come back may give one."""
        if self.client is None:
            try:
                from pyarrow import fs
            except ImportError:
                raise Failure(f"{address} needs pyarrow; install it in the Python of every machine") from None
            self.client = fs.S3FileSystem(
                endpoint_override=self.endpoint, region=self.region, connect_timeout=10, request_timeout=60
            )
        since, pause = None, 0.5
        while True:
            try:
                return action(self.client, address.removeprefix(SCHEME).rstrip("/"))
            except ValueError as error:
                raise Failure(f"cannot {verb} {address}: {error}") from None
            except OSError as error:
                refused = error.errno or re.search("ACCESS_DENIED|NO_SUCH_|INVALID_|SIGNATURE_|status 30", str(error))
                if since is None:
                    since = time.monotonic()
                    if not refused:
                        print(f"profconv: cannot {verb} {address} yet; trying for {self.patience:g} s", file=sys.stderr)
                if time.monotonic() - since >= (min(self.patience, 10) if refused else self.patience):
                    remedy = "check the address, the endpoint, and the credentials of every machine"
                    raise Failure(f"cannot {verb} {address}: {error}; {remedy}") from None
                time.sleep(pause)
                pause = min(2 * pause, 8)

    def size(self, address: str) -> int | None:
        """Returns that of an object, or None for a prefix and for what is not there."""
        info = self.attempt("look at", address, lambda s3, key: s3.get_file_info(key))
        return int(info.size) if info.is_file else None

    def under(self, prefix: str) -> list[tuple[str, int]]:
        """Lists objects and their sizes in the order in which a run walks a directory."""

        def listing(s3: Any, key: str) -> Any:
            from pyarrow import fs

            return s3.get_file_info(fs.FileSelector(key, recursive=True, allow_not_found=True))

        found = [(SCHEME + info.path, info.size) for info in self.attempt("list", prefix, listing) if info.is_file]
        return sorted(found, key=lambda item: item[0].split("/"))

    def get(self, address: str, path: Path) -> str:
        def download(s3: Any, key: str) -> None:
            with s3.open_input_file(key) as source, path.open("wb") as target:
                shutil.copyfileobj(source, target, max(min(source.size(), CHUNK), 1))
                if target.tell() != source.size():
                    raise OSError(f"only {target.tell()} of its {source.size()} bytes came")

        path.parent.mkdir(parents=True, exist_ok=True)
        self.attempt("read", address, download)
        return str(path)

    def put(self, path: str | Path, address: str) -> None:
        """May leave half an object when it fails, so the address must be one that nobody reads before it returns."""

        def upload(s3: Any, key: str) -> None:
            with open(path, "rb") as source, s3.open_output_stream(key, compression=None) as target:
                shutil.copyfileobj(source, target, CHUNK)
            if s3.get_file_info(key).size != os.path.getsize(path):
                raise OSError("only a part of it arrived")

        self.attempt("write", address, upload)

    def publish(self, files: dict[str, str]) -> None:
        """Replaces objects by files, each in one step, and none before all have arrived."""
        # The name is that of the program's own unfinished outputs, which no run takes for inputs.
        waiting = {
            address: f"{posixpath.dirname(address)}/.{posixpath.basename(address)}{uuid.uuid4().int >> 64}"
            for address in files
        }

        def swap(address: str) -> None:
            source = waiting[address].removeprefix(SCHEME)
            self.attempt("write", address, lambda s3, key: s3.copy_file(source, key))

        try:
            side_by_side(lambda address: self.put(files[address], waiting[address]), files)
            side_by_side(swap, files)
        finally:
            side_by_side(lambda address: self.discard(address, "delete_file"), waiting.values())

    def discard(self, address: str, method: str) -> None:
        def delete(s3: Any, key: str) -> None:
            with contextlib.suppress(FileNotFoundError):
                getattr(s3, method)(key)

        try:
            replace(self, patience=min(self.patience, 10)).attempt("delete", address, delete)
        except Failure:
            print(f"profconv: {address} may be left behind; delete it", file=sys.stderr)


def call(program: str, scratch: Path, task: Json, cwd: str | None = None) -> tuple[Json, int, str]:
    """Runs one task of the program, and returns its answer, its exit status and what it said."""
    asked, answered = scratch / "task.json", scratch / "answer.json"
    with asked.open("w") as file:
        json.dump({"protocol": PROTOCOL, **task}, file)
    answered.unlink(missing_ok=True)
    command = [program, "fleet-task", str(asked), str(answered)]
    with subprocess.Popen(command, cwd=cwd, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            said = process.communicate()[1].decode(errors="replace")
        except BaseException:
            process.terminate()  # it removes its unfinished files
            process.wait()
            raise
    answer: Json = json.loads(answered.read_bytes() or "{}") if answered.exists() else {}
    status = process.returncode
    if not answered.exists() or status != 0 and "error" not in answer:
        how = f"signal {-status}" if status < 0 else f"exit status {status}"
        raise Failure(f"{program} ended with {how} in the stage {task['stage']}: {said.strip() or 'it said nothing'}")
    return answer, status, said


def ask(program: str, scratch: Path, task: Json, cwd: str | None = None) -> Json:
    answer, status, _ = call(program, scratch, task, cwd)
    if status != 0:
        raise Failure(answer["error"], status, refused=True)
    return answer


@dataclass(frozen=True)
class Shipped:
    """A file that readers may need: where the driver has it, and its copy in the work directory."""

    path: str
    stamp: tuple[int, int]
    stored: str


def stamp_of(path: str) -> tuple[int, int]:
    info = os.stat(path)
    return info.st_size, info.st_mtime_ns


@dataclass(frozen=True)
class Tasks:
    """What runs on workers. Every attempt writes a shard under a name of its own, and only names that tasks return
    are merged: so a task that is killed, repeated or run twice at once counts once."""

    program: str
    cwd: str
    work: str
    store: Store
    common: Json
    shipped: dict[str, Shipped]
    jobs: int

    def map(self, batch: Sequence[tuple[int, Input, list[str]]], event: str) -> str:
        with self.scratch() as scratch:

            def fetch(item: tuple[int, Input, list[str]]) -> Input:
                index, given, companions = item
                name, folder = given["name"], scratch / f"{index}.input"
                if not is_remote(name):
                    if given["size"] >= 0 and not os.path.exists(os.path.join(self.cwd, name)):
                        raise Failure(f"a worker cannot see {name}; keep inputs in S3, or where all machines have them")
                    return given
                if given["size"] < 0:
                    return {**given, "copy": str(folder)}
                for address in companions:
                    self.store.get(address, folder / posixpath.basename(address))
                self.store.get(name, folder / posixpath.basename(name) if companions else folder)
                return {**given, "copy": str(folder)}

            copies = {name: self.unpack(file) for name, file in self.shipped.items()}
            task = {"stage": "map", "inputs": side_by_side(fetch, batch), "indexes": [item[0] for item in batch]}
            return self.make_shard(scratch, {**task, "common": self.common, "copies": copies, "event": event})

    def merge(self, shards: Sequence[str]) -> str:
        with self.scratch() as scratch:
            return self.make_shard(scratch, {"stage": "merge", "shards": fetch_shards(self.store, shards, scratch)})

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        from pyspark import SparkFiles

        # Spark removes this directory, also after a task that was killed.
        with tempfile.TemporaryDirectory(dir=os.path.abspath(SparkFiles.getRootDirectory())) as folder:
            yield Path(folder)

    def unpack(self, file: Shipped) -> str:
        """Prefers the original, beside which its debug files lie. A copy is fetched once for each executor."""
        from pyspark import SparkFiles

        with contextlib.suppress(OSError):
            if not file.stored or stamp_of(os.path.join(self.cwd, file.path)) == file.stamp:
                return file.path
        if not is_remote(file.stored):
            return file.stored
        path = Path(SparkFiles.getRootDirectory(), *file.stored.split("/")[-2:]).absolute()
        if not path.exists():
            partial = path.with_name(uuid.uuid4().hex)
            self.store.get(file.stored, partial)
            partial.chmod(0o755)
            partial.replace(path)
        return str(path)

    def make_shard(self, scratch: Path, task: Json) -> str:
        from pyspark import SparkFiles

        name = f"{self.work}/{uuid.uuid4().hex}.shard"
        if not is_remote(name) and not os.path.isdir(self.work):
            raise Failure(f"a worker cannot see {self.work}; give --work in S3, or where all machines have it")
        path = str(scratch / "shard") if is_remote(name) else name
        program, cwd = os.path.abspath(SparkFiles.get(self.program)), self.cwd if os.path.isdir(self.cwd) else None
        ask(program, scratch, {**task, "shard": path, "jobs": self.jobs}, cwd)
        if is_remote(name):
            if self.store.size(self.work + "/running") is None:
                raise Failure(f"{self.work} is gone; nothing else may change the work directory while the job runs")
            self.store.put(path, name)
        return name


def fetch_shards(store: Store, names: Sequence[str], folder: Path) -> list[str]:
    return side_by_side(lambda name: store.get(name, folder / Path(name).name) if is_remote(name) else name, names)


def batches(indexes: Sequence[int], cost: Callable[[int], int], budget: float, most: int) -> list[list[int]]:
    """Cuts a list into runs that keep within a cost and a length, as far as their first item lets them."""
    runs: list[list[int]] = []
    spent = 0
    for index in indexes:
        if not runs or spent + cost(index) > budget or len(runs[-1]) >= most:
            runs.append([])
            spent = 0
        runs[-1].append(index)
        spent += cost(index)
    return runs


@contextlib.contextmanager
def spark_context(verbose: bool) -> Iterator[Any]:
    """Starts Spark, unless the program that calls main has done so."""
    from pyspark import SparkConf, SparkContext

    spark: Any = SparkContext._active_spark_context
    if spark:
        yield spark
        return
    SparkContext._ensure_initialized()  # or the configuration would lack the flags of spark-submit
    conf = SparkConf().setIfMissing("spark.app.name", "profconv").setIfMissing("spark.master", "local[*]")
    if here := LOCAL_MASTER.fullmatch(conf.get("spark.master") or ""):
        # Local mode repeats no task unless its name says so, and has no need of the network.
        conf.setMaster(f"local[{here[1] or 1}{here[2] or ',4'}]").setIfMissing("spark.ui.enabled", "false")
        conf.setIfMissing("spark.driver.host", "127.0.0.1").setIfMissing("spark.driver.bindAddress", "127.0.0.1")
    quiet = not verbose and not conf.contains("spark.log.level")
    spark = SparkContext(conf=conf.set("spark.log.level", "WARN") if quiet else conf)
    # These would print a trace for each attempt at a bad input.
    for logger in ("scheduler.TaskSetManager", "executor.Executor", "api.python") if quiet else ():
        spark._jvm.org.apache.logging.log4j.core.config.Configurator.setLevel("org.apache.spark." + logger, "OFF")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield spark
    finally:
        with contextlib.suppress(Exception):  # the JVM may have gone first
            spark.stop()


class Driver:
    """One job."""

    def __init__(self, options: argparse.Namespace, args: list[str], scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.program = os.path.realpath(shutil.which(options.profconv) or options.profconv)
        self.store = Store(options.s3_endpoint, options.s3_region, options.s3_patience)
        folder = options.work.rstrip("/") if is_remote(options.work) else os.path.abspath(options.work)
        self.work = f"{folder}/profconv-{uuid.uuid4().hex}"
        self.mirror = str(scratch / "s3")
        self.common: Json = {"args": args}
        self.inputs: list[Input] = []
        # The objects that belong to another, and the bytes of them all.
        self.companions: dict[str, tuple[list[str], int]] = {}
        self.cleanup = contextlib.ExitStack()

    def task(self, stage: str, **more: Any) -> Json:
        return {"stage": stage, "common": self.common, "mirror": self.mirror, "inputs": self.inputs, **more}

    def local(self, name: str) -> str:
        return f"{self.mirror}/{name.removeprefix(SCHEME)}" if is_remote(name) else name

    def run(self) -> int:
        with self.cleanup:
            try:
                return self.convert()
            except Failure as error:
                failure = error
            except OSError as error:
                failure = Failure(str(error))
            except KeyboardInterrupt:
                failure = Failure("interrupted; the old output, if any, is unchanged")
            shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in failure.message).replace("\\n  ", "\n  ")
            print(f"profconv: error: {shown}", file=sys.stderr)
            if failure.status != 2:
                with contextlib.suppress(Failure, OSError):  # the first failure is the one to tell
                    self.store.patience = min(self.store.patience, 10)
                    self.publish(call(self.program, self.scratch, self.task("fail", failure=failure.message))[0])
            return failure.status

    def convert(self) -> int:
        flags = ask(self.program, self.scratch, self.task("flags"))
        # Old outputs come too, so that the program sees what they would replace.
        for address in set(flags.get("remote", [])):
            if self.store.size(address) is not None:
                os.chmod(self.store.get(address, Path(self.local(address))), 0o755)
        collected = ask(self.program, self.scratch, self.task("collect"))
        self.common, self.inputs = collected["common"], self.expand(collected.pop("inputs", []))
        shards = [str(self.scratch / "plan.shard")]
        plan = ask(self.program, self.scratch, self.task("plan", shard=shards[0]))
        self.common = plan["common"]
        self.inputs = [given for given in plan.pop("inputs", []) if not self.in_work_folder(given["name"])]
        self.start(flags)
        shards += self.read(range(len(self.inputs)), "")
        again: dict[str, list[str]] = {}
        while True:
            answer, status, said = call(self.program, self.scratch, self.task("finish", shards=shards, again=again))
            if "again" not in answer:
                break
            event = answer["again"]["event"]
            try:
                again[event] = self.read(answer["again"]["indexes"], event)
            except Failure as failure:
                if not failure.refused:
                    raise
                again[event] = []
        self.publish(answer)
        sys.stderr.write(said.replace(self.mirror + "/", SCHEME))
        return status

    def in_work_folder(self, name: str) -> bool:
        """The shards of other jobs are no inputs, though the work directory may lie among those."""
        whole = name if is_remote(name) else os.path.abspath(name)
        return whole.startswith(self.work[:-32]) and re.match("[0-9a-f]{32}/", whole[len(self.work) - 32 :]) is not None

    def publish(self, answer: Json) -> None:
        for names in answer.get("written", []), [answer.get("report", "")]:
            self.store.publish({name: self.local(name) for name in names if is_remote(name)})

    def expand(self, named: list[Input]) -> list[Input]:
        """Replaces prefixes by their objects. The program does so for directories."""

        def objects(given: Input) -> list[Input]:
            name = given["name"]
            if not is_remote(name):
                return [given]
            refuse_credentials(name)
            if not name.endswith("/") and (size := self.store.size(name)) is not None:
                return [{**given, "size": size}]
            found = dict(self.store.under(name))
            # perf record --threads writes a directory of data, data.0, data.1 and so on, which must stay together.
            for first in [address for address in found if address.endswith("/data")]:
                parts: list[str] = []
                while (part := f"{first}.{len(parts)}") in found:
                    parts.append(part)
                self.companions[first] = parts, sum(found.pop(part) for part in parts)
            listed: list[Input] = [{**given, "name": key, "size": size, "listed": True} for key, size in found.items()]
            return listed or [{**given, "size": -1}]

        return [each for some in side_by_side(objects, named) for each in some]

    def start(self, flags: Json) -> None:
        if is_remote(self.work):
            # A task that has lost a race and ends after the job looks for this, and leaves no shard behind.
            self.store.put(self.scratch / "plan.shard", self.work + "/running")
            self.cleanup.callback(self.store.discard, self.work, "delete_dir")
        else:
            os.makedirs(self.work)
            self.cleanup.callback(shutil.rmtree, self.work, ignore_errors=True)
        try:
            self.spark = self.cleanup.enter_context(spark_context(flags.get("verbose", False)))
            self.spark.addFile(self.program)
        except Exception as error:
            raise Failure.behind(error) from None
        here = LOCAL_MASTER.fullmatch(self.spark.master) is not None
        names = [name for name in flags.get("shipped", []) if os.path.isfile(self.local(name))]
        shipped = {name: self.ship(name, here) for name in names}
        jobs = int(self.spark.getConf().get("spark.task.cpus", "1"))
        self.tasks = Tasks(Path(self.program).name, os.getcwd(), self.work, self.store, self.common, shipped, jobs)

    def ship(self, name: str, here: bool) -> Shipped:
        path = self.local(name)
        stored = "" if here else f"{self.work}/{uuid.uuid4().hex}/{Path(path).name}"
        if is_remote(stored):
            self.store.put(path, stored)
        elif stored:
            os.mkdir(os.path.dirname(stored))
            shutil.copy(path, stored)
        return Shipped(path, stamp_of(path), stored)

    def read(self, indexes: Sequence[int], event: str) -> list[str]:
        """Maps some inputs, merges the shards until few are left, and returns those as files."""

        def companions(index: int) -> tuple[list[str], int]:
            given = self.inputs[index]
            return self.companions.get(given["name"], ([], 0)) if given.get("listed") else ([], 0)

        def cost(index: int) -> int:
            return FILE_COST + self.inputs[index]["size"] + companions(index)[1]

        # A few batches for each core even out their lengths.
        share = sum(map(cost, indexes)) / (2.5 * self.spark.defaultParallelism)
        runs = batches(indexes, cost, min(share, self.options.batch_megabytes * 1e6), self.options.batch_files)
        tasks, width = self.tasks, self.options.fan_in
        work = [[(index, self.inputs[index], companions(index)[0]) for index in run] for run in runs]
        shards = self.spread("map", lambda batch: tasks.map(batch, event), work)
        while len(shards) > width:
            groups = -(-len(shards) // width)
            shards = self.spread("merge", tasks.merge, [shards[first::groups] for first in range(groups)])
        return fetch_shards(self.store, shards, self.scratch)

    def spread(self, stage: str, work: Callable[[T], str], items: list[T]) -> list[str]:
        if not items:
            return []
        try:
            self.spark.setJobDescription(stage)
            return list(self.spark.parallelize(items, len(items)).map(work).collect())
        except Exception as error:
            raise Failure.behind(error) from None


def refuse_credentials(text: str) -> None:
    if re.search(r"\b(s3|https?)://[^/,]*@|\bs3://[^/,]*:[^,]*@", text):
        raise Failure("an address holds credentials; give those in the environment of every machine instead", 2)


def at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"it must be at least {least}")
        return int(text)

    return number


def parse(argv: list[str]) -> tuple[argparse.Namespace, list[str]]:
    env = os.environ
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    add = parser.add_argument
    add("--profconv", required=True, metavar="EXECUTABLE", help="the program, built with CGO_ENABLED=0")
    add("--work", required=True, metavar="DIR", help="for shards; all machines must reach it")
    add("--batch-files", type=at_least(1), default=1000, metavar="N", help="most inputs of a task (%(default)s)")
    add("--batch-megabytes", type=at_least(1), default=4000, metavar="N", help="most data of a task (%(default)s)")
    add("--fan-in", type=at_least(2), default=16, metavar="N", help="most shards of a merge (%(default)s)")
    endpoint = env.get("AWS_ENDPOINT_URL_S3") or env.get("AWS_ENDPOINT_URL")
    add("--s3-endpoint", default=endpoint, metavar="URL", help="a server other than Amazon's (AWS_ENDPOINT_URL)")
    add("--s3-region", default=env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION"), help="(AWS_REGION)")
    add("--s3-patience", type=at_least(0), default=300, metavar="SECONDS", help="longest outage (%(default)s)")
    end = argv.index("--") if "--" in argv else len(argv)
    options, args = parser.parse_known_args(argv[:end])
    return options, args + argv[end:]


def main(argv: list[str]) -> int:
    options, args = parse(argv)
    try:
        for text in *argv, options.s3_endpoint or "":
            refuse_credentials(text)
    except Failure as failure:
        print(f"profconv: error: {failure.message}", file=sys.stderr)
        return failure.status
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="profconv-") as scratch:
        return Driver(options, args, Path(scratch).absolute()).run()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
