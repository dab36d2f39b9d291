package spetest

import (
	"bufio"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sort"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/symbolmap"
)

// Where a run has its program's first page of code, and all other code.
const (
	programStart = 0xaaaa_0000_0000
	libraryStart = 0xffff_8000_0000
)

// Run is every operation of one run of an AArch64 program.
type Run struct {
	path, buildID string
	// offset and size are those of the mapping at programStart.
	offset, size uint64
	operations   []Operation
	// ends has, for each operation, how often it and those before it ran.
	ends []uint64
}

// LoadRun takes a program and the counts of branchrec --exact. With branchesOnly it leaves out what branch_filter=1 does.
func LoadRun(program, exact string, branchesOnly bool) (*Run, error) {
	f, err := objfile.Open(program)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	ranges, branches, err := readExact(exact)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", exact, err)
	}
	segment, base := f.Segments[slices.IndexFunc(f.Segments, func(s objfile.Segment) bool { return s.Executable })], f.CodePage()
	r := &Run{path: program, buildID: f.BuildID, offset: segment.Offset - (segment.Address - base), size: segment.Address + segment.Size - base}
	image, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	code := image[r.offset:][:r.size]

	counts, leaving := map[Operation]uint64{}, map[uint64]uint64{}
	for ran, n := range ranges {
		for at := ran.First; at < ran.Last; at += 4 {
			if o := operationAt(code, at); o.Kind == Conditional {
				o.NotTaken, o.Target = true, o.PC+4
				counts[o] += n
			} else if !branchesOnly {
				counts[o] += n
			}
		}
		leaving[ran.Last] += n
	}
	for branch, n := range branches {
		o := Operation{PC: libraryStart, Kind: Indirect}
		if branch.From < r.size {
			o = operationAt(code, branch.From)
			leaving[branch.From] -= min(leaving[branch.From], n)
		}
		o.Target = programStart + branch.To
		counts[o] += n
	}
	// The exact counts list no branches into libraries.
	for at, n := range leaving {
		if o := operationAt(code, at); n > 0 && o.Kind >= Jump {
			o.Target = libraryStart
			counts[o] += n
		}
	}
	var sum uint64
	r.operations = slices.SortedFunc(maps.Keys(counts), func(a, b Operation) int {
		return cmp.Or(cmp.Compare(a.PC, b.PC), cmp.Compare(a.Target, b.Target), cmp.Compare(bit(a.NotTaken, 0), bit(b.NotTaken, 0)))
	})
	for _, o := range r.operations {
		sum += counts[o]
		r.ends = append(r.ends, sum)
	}
	return r, nil
}

func operationAt(code []byte, at uint64) Operation {
	o := Operation{PC: programStart + at}
	for _, instruction := range insn.Sweep(objfile.ARM64, nil, at, code[at:at+4]) {
		switch instruction.Kind {
		case insn.Branch:
			o.Kind = Conditional
		case insn.Jump, insn.Call:
			o.Kind = Jump
		case insn.IndirectJump, insn.IndirectCall, insn.Return:
			o.Kind = Indirect
		default:
			if code[at+3]&0x0a == 0x08 {
				o.Kind = Load
			}
		}
	}
	return o
}

func readExact(path string) (ranges map[symbolmap.Range]uint64, branches map[symbolmap.Branch]uint64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	ranges, branches = map[symbolmap.Range]uint64{}, map[symbolmap.Branch]uint64{}
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		var a, b, n uint64
		if _, err := fmt.Sscanf(lines.Text(), "%x->%x:%d", &a, &b, &n); err == nil {
			branches[symbolmap.Branch{From: a, To: b}] += n
		} else if _, err := fmt.Sscanf(lines.Text(), "%x-%x:%d", &a, &b, &n); err == nil {
			ranges[symbolmap.Range{First: a, Last: b}] += n
		}
	}
	return ranges, branches, lines.Err()
}

// All yields each operation as often as it ran.
func (r *Run) All() iter.Seq[Operation] {
	return func(yield func(Operation) bool) {
		var done uint64
		for i, end := range r.ends {
			for ; done < end; done++ {
				if !yield(r.operations[i]) {
					return
				}
			}
		}
	}
}

// Draw yields n records, always the same. Each operation that ran has the same chance. One conditional branch in
// sixteen is mispredicted, and followed by a record from the wrong path.
func (r *Run) Draw(n int) iter.Seq[Operation] {
	return func(yield func(Operation) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		var last Operation
		for range n {
			if last.Mispredicted {
				last = r.operations[random.IntN(len(r.operations))]
				last.Squashed = true
			} else {
				at := random.Uint64N(r.ends[len(r.ends)-1])
				last = r.operations[sort.Search(len(r.ends), func(i int) bool { return r.ends[i] > at })]
				last.Mispredicted = last.Kind == Conditional && random.IntN(16) == 0
			}
			if !yield(last) {
				return
			}
		}
	}
}
