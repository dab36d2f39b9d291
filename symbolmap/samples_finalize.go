package symbolmap

import (
	"cmp"
	"fmt"
	"math"
)

// MaxDepth is the deepest that symbols may be inlined, and the most frames of a heap stack, in a valid map.
const MaxDepth = 10000

func (s *Samples) finalize(choice Choice, losses *Losses) {
	var found findings
	for _, part := range surveyRoots(s.roots, survey) {
		found = findings{found.hashed || part.hashed, found.plain || part.plain, found.losses || part.losses}
	}
	mixed := found.hashed && found.plain
	if mixed {
		s.nameGUIDs()
	}
	if mixed || found.losses {
		for _, root := range s.roots.all() {
			if choice.KeepAll {
				root.keepVersions(losses)
			} else {
				root.finalize(losses)
			}
		}
	}
	s.roots.settle()
}

// findings is what one walk learns. Most profiles need no second.
type findings struct{ hashed, plain, losses bool }

func survey(roots []*storedRoot) (found findings) {
	for _, root := range roots {
		for _, caller := range root.callers {
			found.name(caller.Name)
		}
		found.symbol(&root.Symbol)
	}
	return found
}

func (f *findings) name(name string) {
	if name != "" && name[0] <= '9' && IsGUID(name) {
		f.hashed = true
	} else {
		f.plain = true
	}
}

func (f *findings) symbol(s *Symbol) {
	for ; s != nil; s = s.conflict {
		s.sort()
		f.losses = f.losses || s.conflict != nil || s.saturated()
		f.name(s.name)
		for _, target := range s.targets {
			f.name(target.Name)
		}
		for _, v := range s.VTables() {
			f.name(v.Name)
		}
		for _, callee := range s.inlined {
			f.symbol(callee.symbol)
		}
	}
}

// nameGUIDs lets a profile with hashed names add up with one that has the names.
func (s *Samples) nameGUIDs() {
	seen, names := map[string]bool{}, map[string]string{}
	s.eachName(func(name string) {
		if !seen[name] && !IsGUID(name) {
			seen[name] = true
			names[NameOfGUID(GUID(name))] = name
		}
	})
	s.Rename(func(name string) string {
		if known, found := names[name]; found {
			return known
		}
		return name
	})
}

func (s *Samples) eachName(visit func(string)) {
	for _, root := range s.roots.all() {
		for _, caller := range root.callers {
			visit(caller.Name)
		}
		root.eachName(visit)
	}
}

func (s *Symbol) eachName(visit func(string)) {
	for ; s != nil; s = s.conflict {
		visit(s.name)
		for _, target := range s.targets {
			visit(target.Name)
		}
		for _, v := range s.VTables() {
			visit(v.Name)
		}
		for _, callee := range s.inlined {
			callee.symbol.eachName(visit)
		}
	}
}

// finalize returns the weight that it dropped, which the callers' totals must lose too.
func (s *Symbol) finalize(losses *Losses) (dropped uint64) {
	if s.conflict != nil {
		dropped = s.chooseVersion(losses)
	}
	s.sort()
	for _, callee := range s.inlined {
		lost := callee.symbol.finalize(losses)
		s.Total -= min(s.Total, lost)
		dropped = Add(dropped, lost)
	}
	if s.saturated() {
		losses.Saturated = append(losses.Saturated, s.name)
	}
	return dropped
}

func (s *Symbol) saturated() bool {
	largest := max(s.Total, s.Head)
	for _, c := range s.counts {
		largest = max(largest, c.n)
	}
	for _, target := range s.targets {
		largest = max(largest, target.Count)
	}
	for _, v := range s.VTables() {
		largest = max(largest, v.Count)
	}
	return largest == math.MaxUint64
}

func (s *Samples) validate() error {
	if err := cmp.Or(surveyRoots(s.roots, s.validateRoots)...); err != nil {
		return err
	}
	for name := range s.listed {
		if !validName(name) {
			return invalidName(name)
		}
	}
	return nil
}

func (s *Samples) validateRoots(roots []*storedRoot) error {
	for _, root := range roots {
		if len(root.callers) > 0 && !s.Contexts {
			return fmt.Errorf("function %q has callers, but the profile is not marked as having contexts", root.name)
		}
		for _, caller := range root.callers {
			if !validName(caller.Name) {
				return invalidName(caller.Name)
			}
		}
		if err := root.validate(0); err != nil {
			return err
		}
	}
	return nil
}

func (s *Symbol) validate(depth int) error {
	for version := s; version != nil; version = version.conflict {
		if err := version.validateVersion(depth); err != nil {
			return err
		}
	}
	return nil
}

func (s *Symbol) validateVersion(depth int) error {
	if !validName(s.name) {
		return invalidName(s.name)
	}
	if depth > MaxDepth {
		return fmt.Errorf("function %q is inlined more than %d deep", s.name, MaxDepth)
	}
	for _, target := range s.targets {
		if !validName(target.Name) {
			return invalidName(target.Name)
		}
	}
	for _, v := range s.VTables() {
		if !validName(v.Name) {
			return invalidName(v.Name)
		}
	}
	for _, callee := range s.inlined {
		if err := callee.symbol.validate(depth + 1); err != nil {
			return err
		}
	}
	return nil
}

func invalidName(name string) error {
	return fmt.Errorf("the function name %q is empty or holds a NUL byte", name)
}
