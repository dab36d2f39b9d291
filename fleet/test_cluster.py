"""The job on a standalone master with two workers, from and to SeaweedFS, with faults: .ci/run cluster."""

import json
import os
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from rig import COUNTERS_ONLY, HANG, ROOT, TESTDATA, Rig, probe_profile

INPUTS = 2000
KEY, SECRET = "madeupkey4711", "madeupsecret0815"
WORK = "--work s3://fleet/work"


def free_ports(n: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(n)]


def wait_for(ready: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + HANG
    while True:
        with suppress(OSError):
            if ready():
                return
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.5)


def stop(server: subprocess.Popen[bytes]) -> None:
    """Ends a server with all that it has started."""
    if server.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


class Cluster(Rig):
    s3: Any
    weed: subprocess.Popen[bytes]
    weed_command: list[str]
    workers: list[subprocess.Popen[bytes]]
    master: str
    spark: Any

    @classmethod
    def serve(cls, name: str, command: list[str], **env: str) -> subprocess.Popen[bytes]:
        with open(f"{name}.log", "ab") as log:
            server = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | env, start_new_session=True)
        cls.addClassCleanup(stop, server)
        return server

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        *ports, master_port = free_ports(9)
        endpoint = f"http://127.0.0.1:{ports[6]}"
        os.environ.update(
            AWS_ACCESS_KEY_ID=KEY, AWS_SECRET_ACCESS_KEY=SECRET, AWS_REGION="us-east-1", AWS_ENDPOINT_URL=endpoint
        )
        os.mkdir("s3")
        flags = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        cls.weed_command = ["weed", "server", "-dir=s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
        cls.weed_command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-s3.port.iceberg=0"]
        cls.weed_command += ["-volume.max=40", *(f"{flag}={port}" for flag, port in zip(flags, ports))]
        cls.weed = cls.serve("weed", cls.weed_command)

        cls.master, deploy = f"spark://127.0.0.1:{master_port}", "org.apache.spark.deploy"
        command = ["spark-class", f"{deploy}.master.Master", "-h", "127.0.0.1", "-p", str(master_port)]
        options = f"-Dspark.master.rest.enabled=false -Dspark.worker.timeout={HANG}"
        cls.serve("master", [*command, "--webui-port", "0"], SPARK_MASTER_OPTS=options)
        wait_for(lambda: "ALIVE" in Path("master.log").read_text(), "the master")
        # Spark runs a speculative task only on another host.
        cls.workers = []
        for host in "127.0.0.1", "127.0.0.2":
            command = ["spark-class", f"{deploy}.worker.Worker", "-h", host, "-c", "1", "-m", "1g", "--webui-port", "0"]
            command += ["-d", str(cls.home / host), cls.master]
            local = {"SPARK_LOCAL_IP": host, "SPARK_LOCAL_HOSTNAME": host, "SPARK_LOCAL_DIRS": str(cls.home / host)}
            cls.workers.append(cls.serve(host, command, **local))
        wait_for(lambda: Path("master.log").read_text().count("Registering worker") >= 2, "the workers")

        from pyarrow import fs

        cls.s3 = fs.S3FileSystem(
            endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True, allow_delayed_open=True
        )
        wait_for(lambda: cls.s3.create_dir("fleet") is None and cls.put("ready", b"yes") is None, "SeaweedFS")
        cls.spark = cls.start_spark(
            cls.master,
            spark_speculation="true",
            spark_speculation_quantile="0.5",
            spark_speculation_minTaskRuntime="20s",
            spark_speculation_efficiency_enabled="false",
        )
        wait_for(lambda: len(cls.spark._jsc.sc().statusTracker().getExecutorInfos()) == 3, "the executors")

    @classmethod
    def put(cls, key: str, content: bytes) -> Any:
        with cls.s3.open_output_stream("fleet/" + key, compression=None) as stream:
            stream.write(content)

    def get(self, key: str) -> bytes:
        with self.s3.open_input_file("fleet/" + key) as stream:
            return bytes(stream.read())

    def keys(self, prefix: str) -> list[str]:
        from pyarrow import fs

        found = self.s3.get_file_info(fs.FileSelector("fleet/" + prefix, recursive=True, allow_not_found=True))
        return sorted(info.base_name for info in found if info.is_file)

    def store(self, folder: str, contents: list[bytes]) -> None:
        """Puts inputs both in a folder, for one machine, and in the bucket."""
        self.fill(folder, contents)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda i: self.put(f"{folder}/{i:04}", contents[i]), range(len(contents))))

    def compare(self, folder: str, flags: str = "", program: str = "") -> str:
        self.convert(f"{folder} {flags} -o one --report one.json")
        args = f"s3://fleet/{folder} {flags} -o s3://fleet/out/{folder} --report s3://fleet/out/report {WORK}"
        said = self.job(args + " --batch-files 200 --fan-in 4", program=program)
        self.assertEqual(self.get(f"out/{folder}"), Path("one").read_bytes())
        report, expected = json.loads(self.get("out/report").replace(b"s3://fleet/", b"")), self.report("one.json")
        expected["written"]["path"] = f"out/{folder}"
        self.assertEqual(report, expected)
        return said

    def recordings(self, n: int) -> list[bytes]:
        kinds = [(TESTDATA / "example" / name).read_bytes() for name in ("perf.data", "stacks.data", "perf.data")]
        return [kinds[i % 3] for i in range(n)]

    def distinct_profiles(self, n: int) -> list[bytes]:
        return [f"f{i}:{i + 1}:1\n 1: {i + 1}\nshared:1:1\n 1: 1\n".encode() for i in range(n)]

    def test_1_recordings(self) -> None:
        self.store("recorded", self.recordings(INPUTS))
        self.compare("recorded", "--binary app")

    def test_1_sample_profiles_with_rival_checksums(self) -> None:
        # The second checksum is the heavier in most batches, and the lighter in all.
        self.store("rivals", [probe_profile(10, 2) if i >= 200 else probe_profile(91, 1) for i in range(INPUTS)])
        self.compare("rivals", "--to sample-text")
        self.assertEqual(self.get("out/rivals"), b"foo:18200:200\n 1: 18200\n !CFGChecksum: 1\n")
        self.compare("rivals", "--equal-weight")

    def test_1_raw_profiles(self) -> None:
        self.store("raw", (self.counters("full") * INPUTS)[:INPUTS])
        self.compare("raw", "--for clang-22")

    def test_1_correlated_profiles(self) -> None:
        self.store("bare", (self.counters("lite", *COUNTERS_ONLY) * INPUTS)[:INPUTS])
        # A binary that has changed is not used, so the workers take the copy, as those on other hosts would.
        program = self.wrapper("hides", before=f"touch {self.home}/lite")
        self.assertIn("correlated 2,000 profiles with lite", self.compare("bare", "--binary lite", program))

    def test_1_heap_profiles(self) -> None:
        heap = TESTDATA / "heap"
        self.store("heap", [(heap / f"{name}-22.memprofraw").read_bytes() for name in ("one", "two")] * (INPUTS // 2))
        self.compare("heap", f"--binary {heap}/app-22 --binary {heap}/libpool-22.so")

    def test_2_each_binary_and_all_in_the_bucket(self) -> None:
        self.store("hosts", self.recordings(6))
        self.put("bin/app", Path("app").read_bytes())
        self.put("list", b"0.5,s3://fleet/hosts/0000\r\ns3://fleet/hosts/\r\n")
        binaries = "--binary app --binary app-probes"
        self.convert(f"--weighted-input 0.5,hosts/0000 hosts {binaries} --output-each {{name}}.pb.gz")
        args = "-f s3://fleet/list --binary s3://fleet/bin/app --binary app-probes --binary one.none"
        said = self.job(f"{args} --output-each s3://fleet/each/{{name}}.pb.gz {WORK}", 1)
        self.assertIn("wrote s3://fleet/each/app.pb.gz", said)
        self.assertEqual(self.keys("each"), ["app-probes.pb.gz", "app.pb.gz"])
        for name in self.keys("each"):
            self.assertEqual(self.get("each/" + name), Path(name).read_bytes())
        for output in "bin/app", "hosts/0001":
            self.assertIn("write elsewhere", self.job(f"s3://fleet/hosts -o s3://fleet/{output} {WORK}", 2))

    def test_2_damaged_inputs(self) -> None:
        self.store("some", [*self.distinct_profiles(3), b"\0\1\2 no profile", b""])
        self.put("some/sum", old := b"old:1:1\n 1: 1\n")
        args = f"s3://fleet/some -o s3://fleet/some/sum --report s3://fleet/report {WORK} --batch-files 1"
        self.assertRegex(self.job(args, 1), r"\Aprofconv: error: s3://fleet/some/0003: it is in no known format.*\n\Z")
        self.assertEqual(self.get("some/sum"), old)
        self.assertIn("some/0003", json.loads(self.get("report"))["error"])
        self.job(args + " s3://fleet/absent --skip-damaged")
        skipped = [skip["input"] for skip in json.loads(self.get("report"))["skipped"]]
        self.assertEqual(skipped, ["s3://fleet/absent", "s3://fleet/some/0003", "s3://fleet/some/0004"])
        self.convert("some --skip-damaged -o one")
        self.assertEqual(self.get("some/sum"), Path("one").read_bytes())
        self.assertEqual(self.keys("some"), ["0000", "0001", "0002", "0003", "0004", "sum"])

    def test_3_a_speculative_task(self) -> None:
        self.store("slow", self.distinct_profiles(50))
        # The first attempt writes its shard and never ends, so the job ends only if another runs beside it.
        self.compare("slow", program=self.wrapper("stalls", after='until [[ -e $marker/go ]]; do sleep 1; done'))
        Path("stalls.marker/go").touch()

    def test_3_an_outage(self) -> None:
        self.store("outage", self.distinct_profiles(50))
        program = self.wrapper("waits", after='until [[ -e $marker/go ]]; do sleep 0.2; done')

        def outage() -> None:
            wait_for(Path("waits.marker").exists, "a task")
            stop(self.weed)
            Path("waits.marker/go").touch()
            time.sleep(40)  # longer than the client's own retries
            type(self).weed = self.serve("weed", self.weed_command)

        with ThreadPoolExecutor(1) as pool:
            done = pool.submit(outage)
            self.compare("outage", program=program)
            done.result()

    def test_4_a_killed_worker(self) -> None:
        self.store("killed", self.distinct_profiles(INPUTS))
        # A worker leads the session of all that runs under it.
        workers = "|".join(str(worker.pid) for worker in self.workers)
        kill = f"""read -r _ _ _ _ _ session _ </proc/$$/stat
            case $session in {workers}) echo "$session" >"$marker/pid"; kill -KILL -- "-$session" $$;; esac"""
        self.compare("killed", program=self.wrapper("kills", after=kill))
        victim = int(Path("kills.marker/pid").read_text())
        self.assertEqual([worker.wait(HANG) for worker in self.workers if worker.pid == victim], [-signal.SIGKILL])

    def test_5_submitted_job_shows_no_credentials(self) -> None:
        self.spark.stop()
        self.store("last", self.recordings(4))
        program = self.wrapper("looks", before='cat "$2" /proc/$$/cmdline /proc/$PPID/cmdline >"$marker/seen"')
        args = "-v s3://fleet/last --binary app -o s3://fleet/out/last --report last.json --work s3://fleet/own-work"
        submit = f"spark-submit --master {self.master} --conf spark.ui.enabled=false"
        said = self.shell(f"{submit} {shlex.quote(str(ROOT))}/fleet/profconv_spark.py --profconv {program} {args}")
        self.convert("last --binary app -o one")
        self.assertEqual(self.get("out/last"), Path("one").read_bytes())
        self.assertEqual(self.keys("own-work"), [])
        logs = [*Path().glob("127.*.log"), *Path().glob("127.*/app-*/*/std*"), Path("master.log")]
        logs += [Path("last.json"), Path("looks.marker/seen")]
        for text in said.encode(), *(path.read_bytes() for path in logs):
            self.assertNotIn(KEY.encode(), text)
            self.assertNotIn(SECRET.encode(), text)
