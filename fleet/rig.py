"""What the tests of the Spark job share. They run in the Python of the environment that .ci/run makes."""

import contextlib
import importlib.util
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path
from typing import Any

import profconv_spark

ROOT = Path(__file__).resolve().parent.parent
TESTDATA = ROOT / "testdata"
HANG = 900  # seconds
COUNTERS_ONLY = "-g", "-mllvm", "-profile-correlate=debug-info", "-mllvm", "-disable-vp"


def set_environment(home: Path) -> None:
    """Keeps every address on loopback, and the user's own Spark and AWS settings out."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "SPARK_", "PYSPARK_", "HADOOP_"))]:
        del os.environ[name]
    pyspark = importlib.util.find_spec("pyspark")
    assert pyspark and pyspark.origin, "pyspark is missing; run these tests with .ci/run"
    os.environ.update(
        PATH=f"{sys.prefix}/bin:{os.environ['PATH']}",
        JAVA_HOME=f"{sys.prefix}/lib/jvm",
        # Short runs gain nothing from the optimizing compiler.
        JAVA_TOOL_OPTIONS=f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djdk.net.hosts.file={home}/java.hosts",
        PYSPARK_PYTHON=sys.executable,
        SPARK_HOME=os.path.dirname(pyspark.origin),
        SPARK_CONF_DIR=str(home),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        DEBUGINFOD_URLS="",
        no_proxy="127.0.0.1,127.0.0.2,localhost",
    )
    # A busy machine is no lost executor.
    timeouts = "spark.network.timeout", "spark.python.authenticate.socketTimeout"
    (home / "spark-defaults.conf").write_text("".join(f"{name} {HANG}s\n" for name in timeouts))
    (home / "java.hosts").write_text(f"127.0.0.1 localhost {os.uname().nodename}\n")


def probe_profile(count: int, checksum: int) -> bytes:
    return f"foo:{count}:1\n 1: {count}\n !CFGChecksum: {checksum}\n".encode()


class Rig(unittest.TestCase):
    """A folder with the program in it, which is also the current one."""

    home: Path
    program: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        cls.program = os.environ.get("PROFCONV") or str(cls.home / "profconv")
        if "PROFCONV" not in os.environ:
            build = ["go", "build", "-ldflags=-s -w", "-o", cls.program, "./cmd/profconv"]
            subprocess.run(build, cwd=ROOT, check=True)
        set_environment(cls.home)
        cls.enterClassContext(contextlib.chdir(cls.home))
        for name in "app", "app-probes":
            shutil.copy(TESTDATA / "example" / name, name)

    @classmethod
    def start_spark(cls, master: str, **settings: str) -> Any:
        """Starts a session that many jobs share, as a start costs more than they do."""
        from pyspark import SparkConf, SparkContext, cloudpickle

        cloudpickle.register_pickle_by_value(profconv_spark)  # type: ignore[no-untyped-call,unused-ignore]
        conf = SparkConf().setMaster(master).setAppName("tests").set("spark.ui.enabled", "false")
        conf.setAll([(key.replace("_", "."), value) for key, value in settings.items()])
        spark = SparkContext(conf=conf.set("spark.log.level", "OFF").set("spark.ui.showConsoleProgress", "false"))
        cls.addClassCleanup(spark.stop)
        return spark

    def job(self, args: str, status: int = 0, program: str = "") -> str:
        """Runs the driver in this process, and returns what it said."""
        said = io.StringIO()
        with contextlib.redirect_stderr(said), warnings.catch_warnings(action="ignore"):  # those of pyspark
            got = profconv_spark.main(["--profconv", program or self.program, *shlex.split(args)])
        self.assertEqual(got, status, said.getvalue())
        return said.getvalue()

    def shell(self, commands: str) -> str:
        """Returns all that some commands print."""
        command = ["bash", "-ec", commands]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=HANG)
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def convert(self, args: str) -> str:
        done = subprocess.run([self.program, "convert", *shlex.split(args)], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr

    def wrapper(self, name: str, before: str = "", after: str = "") -> str:
        """Makes a stand-in for the program, which runs shell commands around the first map task that comes to it.
        A timer would race with the job. The folder NAME.marker shows that it has happened."""
        path = self.home / name
        path.write_text(f"""#!/bin/bash
marker={shlex.quote(str(path))}.marker
if grep -q '"stage": "map"' "$2" && mkdir "$marker" 2>/dev/null; then
  {before or ":"}
  {shlex.quote(self.program)} "$@" || exit
  {after or ":"}
else
  exec {shlex.quote(self.program)} "$@"
fi
""")
        path.chmod(0o755)
        return str(path)

    @staticmethod
    def fill(folder: str, contents: list[bytes]) -> None:
        Path(folder).mkdir(parents=True)
        for i, content in enumerate(contents):
            Path(folder, f"{i:04}").write_bytes(content)

    def counters(self, name: str, *flags: str) -> list[bytes]:
        """Builds an instrumented program, and returns the raw profiles of three different runs."""
        source = str(TESTDATA / "instr/program.c")
        command = ["clang-22", "-O1", "-fprofile-generate", "-Wl,--build-id", *flags, source, "-o", name]
        subprocess.run(command, check=True)
        runs = []
        for turns in "3", "10", "25":
            path = Path(f"{name}.{turns}.profraw")
            env = {**os.environ, "LLVM_PROFILE_FILE": str(path)}
            subprocess.run([f"./{name}", turns], env=env, stdout=subprocess.DEVNULL, check=True)
            runs.append(path.read_bytes())
        return runs

    @staticmethod
    def report(path: str) -> Any:
        return json.loads(Path(path).read_bytes())

    def assert_same(self, path: str, expected: str) -> None:
        self.assertEqual(Path(path).read_bytes(), Path(expected).read_bytes(), f"{path} is not {expected}")
