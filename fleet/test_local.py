"""The job in local mode: .ci/run spark. That the stages keep every rule of one run is tested in internal/cli."""

import os
import re
from pathlib import Path

from rig import COUNTERS_ONLY, ROOT, TESTDATA, Rig, probe_profile


class Local(Rig):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.start_spark("local[2,2]")

    def tearDown(self) -> None:
        self.assertEqual(list(Path("work").glob("*")), [])

    def test_the_guide(self) -> None:
        one, spark = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/fleet.md").read_text(), re.DOTALL)
        os.mkdir("bin")
        for link, target in {"testdata": TESTDATA, "fleet": ROOT / "fleet", "bin/profconv": Path(self.program)}.items():
            os.symlink(target, link)
        path = 'PATH="$PWD/bin:$PATH"\n'
        summary = self.shell(path + one)
        self.assertEqual(len(os.listdir("out")), 2)
        # It ends by comparing the outputs.
        self.assertIn(summary.replace("wrote out/", "wrote spark/"), self.shell(path + spark))

    def test_rivals_and_a_task_that_dies_after_its_shard(self) -> None:
        self.fill("rivals", [probe_profile(60, 1), probe_profile(100, 2), probe_profile(60, 1)])
        program = self.wrapper("dies", after="kill -KILL $$")
        self.job("rivals -o rivals.txt --work work --batch-files 1 --fan-in 2", program=program)
        self.assertTrue(Path("dies.marker").exists())
        self.assertEqual(Path("rivals.txt").read_text(), "foo:120:2\n 1: 120\n !CFGChecksum: 1\n")

    def test_counters_are_correlated_in_the_map(self) -> None:
        self.fill("bare", self.counters("lite", *COUNTERS_ONLY))
        summary = self.convert("bare --binary lite -o bare.profdata")
        os.rename("bare.profdata", "one.profdata")
        self.assertEqual(self.job("bare --binary lite -o bare.profdata --work work --batch-files 1"), summary)
        self.assert_same("bare.profdata", "one.profdata")

    def test_a_damaged_input(self) -> None:
        self.fill("some", [probe_profile(5, 1), b"\0\1\2 no profile"])
        Path("some.txt").write_text("old")
        args = "some -o some.txt --report some.json --work work --batch-files 1"
        self.assertRegex(self.job(args, 1), r"\Aprofconv: error: some/0001: it is in no known format.*\n\Z")
        self.assertIn("some/0001", self.report("some.json")["error"])
        self.assertIn("--allow damaged-input", self.job(args + " --skip-damaged --strict", 1))
        self.assertEqual(Path("some.txt").read_text(), "old")
        self.assertIn("left out some/0001", self.job(args + " --skip-damaged"))
        self.assertEqual(Path("some.txt").read_bytes(), probe_profile(5, 1))

    def test_one_event_for_all(self) -> None:
        cycles, instructions = b"app 7 1.0: 1 cycles:u: 401000\n", b"app 7 1.0: 1 instructions:u: 402000\n"
        self.fill("events", [5 * cycles + 3 * instructions, 2 * cycles + 9 * instructions])
        self.convert("events --from perf-script -o one.symbolmap")
        self.job("events --from perf-script -o all.symbolmap --work work --batch-files 1")
        self.assert_same("all.symbolmap", "one.symbolmap")

    def test_wrong_usage(self) -> None:
        for args, message in {
            "app -o x --no-such-flag": "unknown flag",
            "app -o x --to nothing": "no output format",
            "- -o x": "is a stream",
            "app -o -": "name a file with -o",
            "-o x": "there is no input",
            "app -o s3://bucket/../x": "not the address of an object",
            "s3://key:secret@bucket/x -o x": "holds credentials",
        }.items():
            said = self.job(args + " --work work", 2)
            self.assertIn(message, said)
            self.assertNotIn("secret", said)
