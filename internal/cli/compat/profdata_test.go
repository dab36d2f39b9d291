package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

const profdata = "llvm-profdata-22"

const everything = "--all-functions --counts --ic-targets --memop-sizes --show-vtables --detailed-summary --binary-ids --profile-version --temporal-profile-traces --topn=3"

// handMade has what the fixtures lack: an order that is not that of names, a name with two hashes,
// pseudo counts, and functions that were counted after inlining.
const handMade = `:csir
zeta
7
2
100
50

alpha
9
1
18446744073709551615

after
1152921504606846977
3
5
0
700

zeta
3
3
1
2
3

warm
4
2
18446744073709551614
0
`

func TestShowOfCountersAgrees(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	testenv.Need(t, profdata)
	d.write("hand.proftext", handMade)
	d.run(profdata + " merge hand.proftext -o hand.profdata")
	for _, input := range strings.Fields(`instr/ir-22.profraw instr/ir-22.proftext instr/ir-14.profdata instr/mcdc-22.profraw instr/mcdc-19.profdata
		instr/temporal-22.profraw instr/temporal-22.profdata hand.proftext hand.profdata`) {
		d.agree(profdata, "$TOOL show "+everything+" "+input)
		d.agree(profdata, "$TOOL show -text -function a "+input)
	}
	for _, flags := range []string{
		"", "--function=ne --counts", "--covered", "--hot-func-list", "--value-cutoff=4 --all-functions --topn 9", "--value-cutoff 4 --list-below-cutoff",
		"--detailed-summary --detailed-summary-cutoffs=999999,500000,1", "--showcs --all-functions", "-o shown && cat shown",
	} {
		d.agree(profdata, "$TOOL show instr/ir-22.profraw "+flags)
		d.agree(profdata, "$TOOL show hand.profdata "+flags)
	}
}

func TestShowOfSamplesAgrees(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for _, input := range strings.Fields("sample/line.binary sample/line.md5.extbinary sample/probe.txt sample/context.extbinary example/expected/nested.txt") {
		d.agree(profdata, "$TOOL show --sample --detailed-summary --topn=1 "+input)
		d.agree(profdata, "$TOOL show --sample --json "+input)
	}
	for _, arguments := range []string{
		"--hot-func-list example/expected/lines.prof", "--function=main sample/line.txt", "--function=mai sample/line.txt",
		"--function main sample/line.md5.extbinary", "--show-prof-sym-list sample/line.listed.extbinary",
		"--show-sec-info-only sample/line.split.extbinary", "--show-sec-info-only sample/context.extbinary", "--show-sec-info-only sample/line.txt",
	} {
		d.agree(profdata, "$TOOL show --sample "+arguments)
	}
}

func TestOverlapAgrees(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("base", ":ir\nf\n1\n2\n10\n30\n\ng\n2\n1\n5\n\nh\n3\n1\n9\n\nidle\n4\n1\n0\n")
	d.write("test", ":ir\nnew\n5\n1\n4\n\nh\n3\n1\n90\n\ng\n22\n1\n5\n\nf\n1\n2\n30\n20\n\nidle\n4\n1\n0\n")
	d.write("zero", ":ir\nf\n1\n1\n0\n")
	d.write("late", ":csir\nf\n1152921504606846977\n2\n1\n3\n")
	d.write("later", ":csir\nf\n1152921504606846977\n2\n4\n3\n")
	d.write("sampled", "main:900:3\n 4: 500\n 9: 100 _Z3bari:7\n 10: inline1:300\n  1: 300\n_Z3fooi:70:1\n 1: 70\nnew:4000:0\n 1: 4000\n")
	for _, arguments := range []string{
		"base test", "base test --value-cutoff=0", "base test --value-cutoff=31", "base test --function=f", "base zero", "zero base", "--cs late later",
		"instr/ir-14.profdata instr/ir-22.profraw --value-cutoff=1", "--sample sample/line.txt sampled", "--sample sample/line.txt sampled --value-cutoff=1",
		"--sample sampled sample/line.binary --similarity-cutoff=700000", "--sample sample/line.txt sampled --function=foo",
		"--sample sample/context.txt sample/context.extbinary --function=bar",
	} {
		d.agree(profdata, "$TOOL overlap "+arguments)
	}
}

func TestMergeAgrees(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("names", "main start\n_Z3fooi _Z3bari\n")
	d.write("symbols", "listed\n")
	d.write("runs/a", ":ir\nf\n1\n1\n5\n")
	d.write("cold.txt", "[main]:9000000:1\n 1: 9000000\n[main:1 @ a:2 @ b]:3:1\n 1: 3\n[main:3 @ a:2 @ b]:4:1\n 1: 4\n[main:2 @ c]:2:1\n 1: 2\n"+
		"[main:4 @ main]:1:1\n 1: 1\n[d]:500:1\n 1: 500\n")
	for _, arguments := range []string{
		"--text instr/ir-22.profraw instr/ir-22.profdata -j 1", "-text -sparse -weighted-input=3,instr/mcdc-22.profraw",
		"--text --function '^(c|n)' --no-function=never instr/ir-22.profraw", "--text -r names instr/ir-22.profraw",
		"--write-prev-version instr/ir-22.profraw -o out.txt && " + profdata + " show --profile-version out.txt",
		"--dump-input-file-list --weighted-input=4,runs names",
		"--sample --text --remapping-file=names sample/line.txt sample/line.binary", "--sample --binary sample/line.txt",
		"--sample --text --function=foo sample/context.txt", "--sample --text --no-function=main sample/line.md5.extbinary",
		"--sample --text --convert-sample-profile-layout=flat sample/line.txt",
		"--sample --text --convert-sample-profile-layout=nest sample/context.txt",
		"--sample --text --convert-sample-profile-layout=nest --generate-merged-base-profiles sample/context.txt",
		"--sample --text --sample-merge-cold-context cold.txt", "--sample --text --sample-trim-cold-context cold.txt",
		"--sample --text --sample-merge-cold-context --sample-trim-cold-context cold.txt",
		"--sample --text --sample-merge-cold-context --sample-trim-cold-context --sample-frame-depth-for-cold-context=2 --profile-summary-cold-count=5 cold.txt",
		"--sample --use-md5 --gen-partial-profile --split-layout sample/line.txt -o out && cat out",
		"--sample --prof-sym-list=symbols --drop-profile-symbol-list --gen-partial-profile sample/line.listed.extbinary -o out && cat out",
		"--sample --compress-all-sections sample/line.txt -o out && " + profdata + " show --sample --show-sec-info-only out | grep -c compressed",
	} {
		if got := d.agree(profdata, "$TOOL merge "+arguments); got.stderr != "" && !strings.Contains(arguments, "md5") {
			t.Errorf("merge %s is not quiet: %s", arguments, got.stderr)
		}
	}
	d.run("test $(wc -c <example/expected/lines.prof) -gt 700")
	d.run("ours/llvm-profdata merge --output-size-limit=700 example/expected/lines.prof -o out; test $(wc -c <out) -le 700")
	d.expect(d.run(profdata+" show --sample out"), "Function: ")
}

func TestCorrelationFlagsAgree(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	testenv.Need(t, "clang-22", profdata)
	d.run(`for method in debug-info binary; do
		clang-22 -O1 -g -fprofile-generate -mllvm -disable-vp -mllvm -profile-correlate=$method -Wl,--build-id=0xab${#method}${#method} instr/program.c -o $method
		LLVM_PROFILE_FILE=$method.profraw ./$method 3
		mkdir -p ids/.build-id/ab; cp $method ids/.build-id/ab/${#method}${#method}.debug
	done`)
	for _, arguments := range []string{
		"merge --text --debug-info=debug-info debug-info.profraw", "merge --text --binary-file binary binary.profraw",
		"merge --text --debug-file-directory ids --correlate=debug-info debug-info.profraw",
		"merge --text --debug-file-directory ids --correlate=binary binary.profraw",
		"show --debug-info debug-info", "show --debug-info debug-info --detailed-summary --show-prof-sym-list",
		"show --debug-info debug-info --show-format=yaml | grep -v File:", "show --binary-ids --all-functions debug-info.profraw",
	} {
		d.agree(profdata, "$TOOL "+arguments)
	}
	flags := []string{"--debug-info=debug-info", "--binary-file=binary", "--debuginfod", "--debug-file-directory=ids", "--correlate=binary"}
	refused := 0
	for chosen := range 1 << len(flags) {
		line := "$TOOL merge instr/ir-22.profraw -o out"
		for i, flag := range flags {
			line += strings.Repeat(" "+flag, chosen>>i&1)
		}
		peer, ours := d.both(profdata, line)
		if expected := strings.HasPrefix(peer.stderr, "error: Expected"); expected {
			if refused++; ours.status != peer.status || ours.stderr != "profconv: "+peer.stderr {
				t.Errorf("%s: got %+v, want %+v", line, ours, peer)
			}
		} else if strings.Contains(ours.stderr, "Expected") {
			t.Errorf("%s: only we refuse it: %s", line, ours.stderr)
		}
	}
	if refused == 0 {
		t.Error("the peer refuses no combination")
	}
}

func TestMergesOfRealCallers(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.run(`mkdir runs; cp instr/ir-22.profraw runs/a.profclangr; cp instr/ir-22.profraw runs/b.profclangr; cp runs/* .
		ls runs/* >list; head -c 200 a.profclangr >cut; ls runs/* cut >damaged`)
	const shown = " && " + profdata + " show --all-functions --counts out"
	for caller, line := range map[string]string{
		"cargo-llvm-cov": "$TOOL merge -sparse -f damaged -o out -failure-mode=all" + shown,
		"grcov":          "$TOOL merge -f - -sparse -o out <list" + shown,
		"CPython":        "$TOOL merge -output=out *.profclangr" + shown,
		"Chromium":       "$TOOL merge -o out -sparse=true -f list" + shown,
		"clang manual":   "$TOOL merge -output=out runs instr/ir-22.profdata" + shown,
	} {
		if got := d.agree(profdata, "rm -f out; "+line); (got.stderr != "") != (caller == "cargo-llvm-cov") {
			t.Errorf("%s: we say %q", caller, got.stderr)
		}
	}
	// The peer needs --sample here, whatever the guide of Linux says.
	d.agree(profdata, `case $TOOL in ours/*) kind=;; *) kind=--sample;; esac; $TOOL merge $kind -o out sample/line.extbinary sample/line.txt; cat out`)

	d.write("huge", fmt.Sprintf("f\n1\n1\n%d\n", uint64(1)<<63))
	peer, ours := d.both(profdata, "$TOOL merge -o out -sparse=true huge huge")
	d.expect(peer.stderr, "counter overflow")
	d.expect(ours.stderr, "counter overflow", "Counter overflow")
	for _, line := range []string{"merge huge huge -o out", "merge -f damaged -o out", "merge cut -failure-mode=all -o out", "merge --no-such-flag", "merge", "show", "", "show cut", "overlap cut"} {
		if peer, ours := d.both(profdata, "$TOOL "+line); peer.status != ours.status {
			t.Errorf("%q ends with %d, and in the peer with %d", line, ours.status, peer.status)
		}
	}
}

func TestRustCrate(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	testenv.Need(t, "cargo", "llvm-cov-22")
	d.write("Cargo.toml", "[package]\nname = \"collatz\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[workspace]\n")
	d.write("src/main.rs", `#[inline(never)]
fn step(n: u64) -> u64 {
    if n % 4 == 0 { n / 4 } else { std::hint::black_box(3 * n + 1) }
}

fn main() {
    let limit = 400 * std::env::args().count() as u64;
    println!("{}", (0..limit).map(step).sum::<u64>());
}
`)
	const cargo = "export CARGO_TARGET_DIR=target PROFCONV_FOR=rustc; "
	built := d.try(cargo + `RUSTFLAGS=-Cprofile-generate=$PWD/runs cargo run --offline -q --release
		ours/llvm-profdata merge -o merged.profdata runs
		RUSTFLAGS="-Cprofile-use=$PWD/merged.profdata -Cllvm-args=-pgo-warn-missing-function" cargo rustc --offline -q --release -- --emit=llvm-ir
		cat target/release/deps/*.ll`)
	if built.status != 0 || built.stderr != "" {
		t.Fatalf("exit status %d:\n%s", built.status, built.stderr)
	}
	d.expect(built.stdout, `"function_entry_count", i64 400}`, `"branch_weights", i32 100, i32 300}`)

	covered := d.run(cargo + `unset PROFCONV_FOR; RUSTFLAGS=-Cinstrument-coverage cargo build --offline -q
		export LLVM_PROFILE_FILE=coverage/%p.profraw; target/debug/collatz; target/debug/collatz twice
		ls coverage/* >list; ours/llvm-profdata merge -sparse -f list -o coverage.profdata -failure-mode=all
		llvm-cov-22 export --format=lcov target/debug/collatz -instr-profile coverage.profdata`)
	d.expect(covered, "\nDA:3,1200\n", "\nDA:7,2\n")
}
