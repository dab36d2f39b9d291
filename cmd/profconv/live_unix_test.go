//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profconv/profconv/internal/testing/testenv"
)

// perfStream returns the example's recording as perf record -o - writes it, without build ids: its start, and its records.
func perfStream(t *testing.T) (start, records []byte) {
	const attrRecord, idsSize = 64, 16
	file, order := testenv.ReadFile(t, testenv.Path("testdata", "example", "perf.data")), binary.LittleEndian
	attr := file[order.Uint64(file[24:]):][:order.Uint64(file[16:])-idsSize]
	start = order.AppendUint64([]byte("PERFILE2"), 16)
	start = order.AppendUint16(order.AppendUint16(order.AppendUint32(start, attrRecord), 0), uint16(8+len(attr)))
	return append(start, attr...), file[order.Uint64(file[40:]):][:order.Uint64(file[48:])]
}

func TestInterruptEndsOnlyTheRecorder(t *testing.T) {
	start, records := perfStream(t)
	// More than any pipe holds, so that the start has been read when the write returns. Readers skip records of the type 999.
	filler := bytes.Repeat(append([]byte{0xe7, 3, 0, 0, 0, 0, 0, 0x80}, make([]byte, 1<<15-8)...), 64)
	for name, test := range map[string]struct {
		input      string
		sent       []byte
		interrupts int
		converts   bool
	}{
		"once":         {"-", slices.Concat(start, filler), 1, true},
		"a named pipe": {"/dev/stdin", slices.Concat(start, filler), 1, true},
		"twice":        {"-", slices.Concat(start, filler), 2, false},
		"no recorder":  {"-", bytes.Repeat([]byte("main:1:1\n 1: 1\n"), 1<<17), 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			output, example := filepath.Join(t.TempDir(), "out.txt"), testenv.Path("testdata", "example")
			command := exec.CommandContext(ctx, "profconv", "convert", "--binary", filepath.Join(example, "app"), test.input, "-o", output)
			stdin, _ := command.StdinPipe() // these fail only when asked for twice
			stderr, _ := command.StderrPipe()
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			check(command.Start())
			_, err := stdin.Write(test.sent)
			check(err)
			check(command.Process.Signal(os.Interrupt))
			said := bufio.NewReader(stderr)
			if test.converts || test.interrupts > 1 {
				if line, _ := said.ReadString('\n'); !strings.Contains(line, "using what perf has recorded") {
					t.Fatalf("it says %q", line)
				}
			}
			if test.converts {
				_, err = stdin.Write(records)
				check(err)
				check(stdin.Close())
			} else if test.interrupts > 1 {
				check(command.Process.Signal(os.Interrupt))
			}
			rest, _ := io.ReadAll(said)
			err = command.Wait()
			got, _ := os.ReadFile(output)
			if want := testenv.ReadFile(t, filepath.Join(example, "expected", "lines.txt")); test.converts && (err != nil || !bytes.Equal(got, want)) {
				t.Errorf("got %v, %s and the profile\n%s", err, rest, got)
			}
			if !test.converts && (err == nil || got != nil || !bytes.Contains(rest, []byte("interrupted"))) {
				t.Errorf("got %v, %s and the profile\n%s", err, rest, got)
			}
		})
	}
}
