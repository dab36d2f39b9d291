package infer

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/recorded/counts"
)

const origin = 0x10000

// sketch is a program that is assembled from words, with one instruction for each:
//
//	NAME:     a label, which starts a function if it is in capitals
//	op*N      N plain instructions; any word can be repeated so
//	if>NAME   jump>NAME   call>NAME   jump*   call*   ret   nop   trap   load   #HEX
//	@N        each instruction from here on has N samples
type sketch struct {
	Program
	labels map[string]uint64
	hits   []counts.Hit
	stacks []counts.Stack
}

func forEachArch(t *testing.T, test func(*testing.T, objfile.Arch)) {
	for _, arch := range []objfile.Arch{objfile.AMD64, objfile.ARM64} {
		t.Run(string(arch), func(t *testing.T) { test(t, arch) })
	}
}

func assemble(arch objfile.Arch, text string) *sketch {
	s := &sketch{labels: map[string]uint64{}}
	for range 2 { // the first pass finds the labels
		s.Program, s.hits = Program{arch: arch, data: func(uint64) []byte { return nil }}, nil
		address, samples := uint64(origin), uint64(0)
		for word := range strings.FieldsSeq(text) {
			if label, found := strings.CutSuffix(word, ":"); found {
				if s.labels[label] = address; label[0] <= 'Z' {
					s.Functions = append(s.Functions, Function{label, address, []Part{{Start: address}}})
				}
				continue
			}
			if word[0] == '@' {
				samples, _ = strconv.ParseUint(word[1:], 10, 64)
				continue
			}
			times := 1
			if name, n, _ := strings.Cut(word, "*"); n != "" {
				word = name
				times, _ = strconv.Atoi(n)
			}
			for range times {
				name, label, _ := strings.Cut(word, ">")
				code, part := encode(arch, name, int32(s.labels[label]-address)), &s.Functions[len(s.Functions)-1].Parts[0]
				if samples > 0 {
					s.hits = append(s.hits, counts.Hit{Address: address, Count: samples})
				}
				part.Code, address = append(part.Code, code...), address+uint64(len(code))
			}
		}
	}
	return s
}

func encode(arch objfile.Arch, name string, distance int32) []byte {
	if arch == objfile.ARM64 {
		far, near := uint32(distance>>2)&0x3ffffff, uint32(distance>>2)&0x7ffff<<5
		return binary.LittleEndian.AppendUint32(nil, map[string]uint32{
			"op": 0x91000400, "if": 0x54000000 | near, "jump": 0x14000000 | far, "call": 0x94000000 | far,
			"jump*": 0xd61f0000, "call*": 0xd63f0000, "ret": 0xd65f03c0, "nop": 0xd503201f, "trap": 0xd4200000, "load": 0xf9400000,
		}[name])
	}
	if digits, found := strings.CutPrefix(name, "#"); found {
		code, _ := hex.DecodeString(digits)
		return code
	}
	code := []byte(map[string]string{
		"op": "\xff\xc0", "if": "\x0f\x84", "jump": "\xe9", "call": "\xe8", "jump*": "\xff\xe0", "call*": "\xff\xd0", "ret": "\xc3", "nop": "\x90",
		"trap": "\xcc", "load": "\x48\x8b\x00",
	}[name])
	if name == "if" || name == "jump" || name == "call" {
		code = binary.LittleEndian.AppendUint32(code, uint32(distance-int32(len(code))-4))
	}
	return code
}

// estimate is the result for a sketch.
type estimate struct {
	labels  map[string]uint64
	ranges  []counts.Range
	calls   []counts.Branch
	edges   []Edge
	refuted []string
}

type failer interface {
	Helper()
	Fatal(...any)
	Errorf(string, ...any)
}

func (s *sketch) estimate(t failer, threads int) estimate {
	t.Helper()
	r, err := Estimate(context.Background(), threads, s.Program, slices.Clone(s.hits), slices.Values(s.stacks))
	if err != nil {
		t.Fatal(err)
	}
	return estimate{s.labels, r.Blocks, r.Calls, slices.Collect(r.Edges()), r.Refuted}
}

// at returns the count at a label, in samples for each instruction.
func (e estimate) at(label string) float64 {
	return float64(counts.Sum(e.ranges).From(e.labels[label])[0].Count) / countScale
}

// called returns the count of the calls from one label to another. No label stands for all callers.
func (e estimate) called(from, to string) (sum float64) {
	for _, call := range e.calls {
		if (from == "" || call.From == e.labels[from]) && call.To == e.labels[to] {
			sum += float64(call.Count) / countScale
		}
	}
	return sum
}

func wantNear(t failer, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.3f, want %g ± %.3g", what, got, want, tolerance)
	}
}
