package callgrind

import (
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	// unknownObject has what lies outside the .text of any file, by its address at run time.
	unknownObject = "???"
	event         = "Ir"
)

// run is the sum of all parts of a file.
type run struct {
	objects  map[string]*object
	hasJumps bool
	// files counts those that were joined into it, as far as they have the mark.
	files uint64
}

// object is an executable or a library. Its addresses are those of the linker.
type object struct {
	// counts has the costs as they are written, and the branches.
	counts *symbolmap.Binary
	// sites has the instructions whose cost may need correction.
	sites map[uint64]site
	// last is the address of the latest cost.
	last uint64
}

// site is what is known of an instruction beside its cost.
type site struct {
	// exits counts its calls and jumps, and rounds its jumps to itself.
	exits, rounds uint64
	// calls says that it makes calls, and restated that two costs in a row were its own.
	calls, restated bool
}

// transfer is a call or a taken jump.
type transfer struct {
	from, to, count uint64
	into            *object
	// resolves marks the call of the dynamic linker, which then calls the true target on the caller's behalf.
	call, resolves bool
}

func (r *run) object(path string) *object {
	if r.objects == nil {
		r.objects = map[string]*object{}
	}
	if r.objects[path] == nil {
		r.objects[path] = &object{counts: new(symbolmap.Addresses).Binary(symbolmap.BinaryID{}), sites: map[uint64]site{}}
	}
	return r.objects[path]
}

func (o *object) addCost(address, n uint64) {
	if address == o.last {
		s := o.sites[address]
		s.restated = true
		o.sites[address] = s
	}
	o.counts.AddRange(symbolmap.Range{First: address, Last: address}, n)
	o.last = address
}

func (o *object) addTransfer(t transfer) {
	s, branch := o.sites[t.from], symbolmap.Branch{From: t.from, To: t.to}
	if t.into != o {
		branch.From = symbolmap.External
	}
	if s.calls = s.calls || t.call; !t.call && t.from == t.to {
		s.rounds = symbolmap.Add(s.rounds, t.count)
	} else if t.count > 0 {
		t.into.counts.AddBranch(branch, t.count)
		if !t.resolves {
			s.exits = symbolmap.Add(s.exits, t.count)
		}
	}
	o.sites[t.from] = s
}

// split divides a cost into the instruction's executions, and what callgrind adds to them: each further round of a rep,
// and as a second cost the instructions of the library stub that a call passes.
func (s site) split(cost uint64) (executions, rounds, inStubs uint64) {
	rounds = min(s.rounds, cost)
	if executions = cost - rounds; s.calls && s.restated && s.exits > 0 {
		inStubs = executions - min(executions, s.exits)
	}
	return executions - inStubs, rounds, inStubs
}

// fill makes each instruction a range. As a plain sample, its count would be estimated and scaled.
func (r *run) fill(env *plugins.Env) *symbolmap.Map {
	m := &symbolmap.Map{}
	var total, unknown, unknownBranches, allRounds, allInStubs uint64
	for name, o := range r.objects {
		_, cost, branches := o.counts.Totals()
		if total = symbolmap.Add(total, cost); name == unknownObject {
			unknown, unknownBranches = cost, branches
		}
		if name == unknownObject || cost|branches == 0 {
			continue
		}
		b := m.Addresses.Binary(symbolmap.BinaryID{Path: name, Origin: symbolmap.AddressZero})
		for instruction, n := range o.counts.Ranges() {
			executions, rounds, inStubs := o.sites[instruction.First].split(n)
			if allRounds, allInStubs = symbolmap.Add(allRounds, rounds), symbolmap.Add(allInStubs, inStubs); executions > 0 {
				b.AddRange(instruction, executions)
			}
		}
		for branch, n := range o.counts.Branches() {
			b.AddBranch(branch, n)
		}
		if cost > 0 {
			m.Provenance.Add(symbolmap.Source{Name: objfile.BaseName(name), Event: event, Recordings: max(r.files, 1), Samples: cost})
		}
	}
	env.Tally("ranges", "in library stubs", allInStubs)
	env.Tally("ranges", "dropped: further rounds of a rep", allRounds)
	env.Tally("ranges", "outside the text of any binary", unknown)
	env.Tally("branches", "outside the text of any binary", unknownBranches)
	if m.Parts() == 0 && total == 0 {
		return m
	}
	m.Addresses.AddEvent(symbolmap.Event{Name: event, Samples: total, Branches: true, Counted: true})
	if unknown > total/10 {
		env.Warnf("unknown-code", 1, "valgrind knew no binary for %s of the instructions; unless those were generated at run time, "+
			"it could not read the program, so run it on a copy made with strip -g", textio.Percent(unknown, total))
	}
	if !r.hasJumps {
		env.Warnf("no-jumps", 1, "the jumps were not counted, so each round of a rep counts as a run of its line; record with --collect-jumps=yes")
	}
	return m
}
