package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
)

const realName = "real"

// realBinaryBenchmark symbolizes made-up counts that are spread over the user's binary.
func realBinaryBenchmark() benchmark {
	return benchmark{group: realName, name: realName, run: func(l *lab) error {
		f, err := objfile.Open(l.realBinary)
		if err != nil {
			return err
		}
		defer f.Close()
		name := filepath.Base(l.realBinary)
		whole, err := l.unstripped(fmt.Sprintf("%s.%s", name, f.BuildID))
		if err != nil {
			return err
		}
		counts, err := l.derive(fmt.Sprintf("%s.%s.ranges", name, f.BuildID), func(path string) error { return l.inventCounts(whole, newSpans(f), path) })
		if err != nil {
			return err
		}
		return racing(name, target{timesFaster: 25, memoryShare: 0.25}, usualRepeats, func(l *lab) (race, error) {
			r := l.branchRace(l.realBinary, counts, nearlySameSamples)
			if l.realDebugFile != "" {
				r.ours = r.ours.with("--binary", l.realDebugFile)
			}
			r.peer = command{profgen, "--binary", whole, "--unsymbolized-profile", counts}
			r.input = whole
			return r, nil
		})(l)
	}}
}

// unstripped joins the binary with its debug file. The peer and the disassembler need code and symbols in one file.
func (l *lab) unstripped(name string) (string, error) {
	if l.realDebugFile == "" {
		return l.realBinary, nil
	}
	return l.deriveFrom(name, command{"eu-unstrip", l.realBinary, l.realDebugFile})
}

func (l *lab) inventCounts(binary string, counts spans, path string) error {
	listing, sink := io.Pipe()
	defer listing.Close()
	go func() {
		_, err := l.stream(command{"llvm-objdump-22", "--disassemble", "--section=.text", "--no-show-raw-insn", binary}, sink)
		sink.CloseWithError(err)
	}()
	if err := spreadCounts(listing, counts); err != nil {
		return err
	}
	if len(counts.ranges) == 0 {
		return errors.New("the binary has no functions in .text; give an x86-64 or AArch64 binary, with -debug-file if it is stripped")
	}
	return counts.write(path)
}

// spreadCounts reads a disassembly. In every fourth function, it gives a count to each straight run and to its direct branch.
func spreadCounts(listing io.Reader, counts spans) error {
	const stride = 4
	var (
		transfer  = regexp.MustCompile(`^(j\w+|call\w*|ret\w*|b|bl|br|blr|b\.\w+|[ct]bn?z)$`)
		target    = regexp.MustCompile(`^[^#]*\s0x([0-9a-f]+) <`)
		random    = rand.New(rand.NewPCG(1, 1))
		functions int
		start     uint64 // of the run; zero between runs
	)
	lines := bufio.NewScanner(listing)
	lines.Buffer(nil, 1<<24)
	for lines.Scan() {
		line := lines.Text()
		if strings.HasSuffix(line, ">:") {
			functions, start = functions+1, 0
			continue
		}
		if functions%stride != 1 {
			continue
		}
		place, instruction, _ := strings.Cut(line, ":")
		address, err := strconv.ParseUint(strings.TrimSpace(place), 16, 64)
		words := strings.Fields(instruction)
		if err != nil || len(words) == 0 {
			continue
		}
		if start == 0 {
			start = address
		}
		if transfer.MatchString(words[0]) {
			count := 1 + random.Uint64N(1000)
			counts.addRange(start, address, count)
			if match := target.FindStringSubmatch(instruction); match != nil {
				to, _ := strconv.ParseUint(match[1], 16, 64)
				counts.addBranch(address, to, count)
			}
			start = 0
		}
	}
	return lines.Err()
}
