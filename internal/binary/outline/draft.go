package outline

import (
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// draft is what one goroutine has found.
type draft struct {
	functions map[string]*Function
	sites     map[siteKey]int
	// entries has the names of the functions that are entered at an address.
	entries      map[uint64][]string
	instructions []instruction
}

type siteKey struct {
	function *Function
	at       symbolmap.Position
}

func (d *draft) function(name string) *Function {
	if d.functions == nil {
		d.functions, d.sites, d.entries = map[string]*Function{}, map[siteKey]int{}, map[uint64][]string{}
	}
	f := d.functions[name]
	if f == nil {
		f = &Function{Name: name}
		d.functions[name] = f
	}
	return f
}

// site creates the site if there is none. It stays valid until the next call.
func (d *draft) site(f *Function, at symbolmap.Position) *Site {
	// The first few are not indexed, as most functions have no more: see BenchmarkDraftSite.
	const searched = 24
	for i := range min(len(f.Sites), searched) {
		if f.Sites[i].At == at {
			return &f.Sites[i]
		}
	}
	i := len(f.Sites)
	if i >= searched {
		if known, found := d.sites[siteKey{f, at}]; found {
			return &f.Sites[known]
		}
		d.sites[siteKey{f, at}] = i
	}
	f.Sites = append(f.Sites, Site{At: at})
	return &f.Sites[i]
}

func (s *Site) addCall(call Call) {
	if !slices.Contains(s.Calls, call) {
		s.Calls = append(s.Calls, call)
	}
}

// addTransfer notes where an instruction of root leads, if that is out of the code from start to end.
func (s *Site) addTransfer(i *instruction, root *Function, start, end uint64) {
	switch {
	case i.isIndirect():
		s.Indirect = true
	case i.target != 0 && (i.kind.IsCall() || i.target <= start || i.target >= end):
		s.addCall(Call{address: i.target})
		root.Forwards = root.Forwards || !i.kind.IsCall() && i.target != start
	}
}
