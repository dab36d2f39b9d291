package gccafdo

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// adapter makes a copy of a profile in which every name and position is one that GCC looks up.
// Where two keys are the same to GCC, it lets the later overwrite the earlier, so they are joined here.
type adapter struct {
	dialect
	// names holds the new name for each old one.
	names map[string]string

	discriminated, tooWide uint64
	attributes             bool
	err                    error
}

func adapt(env *plugins.Env, d dialect, samples *symbolmap.Samples) (*symbolmap.Samples, error) {
	switch {
	case samples.Probes:
		return nil, errors.New("GCC has no pseudo probes; profile a build made without -fpseudo-probe-for-profiling, best one by GCC")
	case samples.Contexts:
		return nil, errors.New("GCC has no calling contexts; add --step flatten, or record without call stacks")
	}
	a := adapter{dialect: d, names: map[string]string{}}
	a.discriminators = d.discriminators && !samples.FlowSensitive
	adapted := &symbolmap.Samples{}
	for root := range samples.Roots() {
		for s := range root.Tree() {
			a.survey(s)
		}
		layout.Fold(adapted.Root(root.Name()), root.Symbol, a.fold)
	}
	if a.err != nil {
		return nil, a.err
	}
	if d.version != legacy {
		adapted.Rename(a.rename)
	}
	a.warn(env)
	sample.WarnOfExtras(env, name, samples)
	sample.WarnOfVTables(env, samples)
	return adapted, nil
}

func (a *adapter) warn(env *plugins.Env) {
	switch {
	case a.discriminated == 0:
	case !a.discriminators:
		env.Notef("%s: folded the discriminators of %s, so each line has the largest count of its blocks", name, textio.Plural(a.discriminated, "position"))
	case a.guessed:
		env.Warnf("gcc-version-unknown", a.discriminated, "GCC 12 ignores counts that have a discriminator, and GCC 13 needs them; %v",
			plugins.Remedy{Setting: "for", Value: "gcc-N", Text: "add --for gcc-N"})
	}
	env.Warnf("discriminator-too-large", a.tooWide, "%s holds no discriminator above %d, so those counts are folded into their line", name, maxDiscriminator)
	sample.WarnOfAttributes(env, name, a.attributes)
}

// survey checks the names and positions of one symbol, and counts what is folded or left out.
func (a *adapter) survey(s *symbolmap.Symbol) {
	a.check(s.Name())
	a.attributes = a.attributes || s.Attributes != 0
	for target := range s.Targets() {
		a.check(target.Name)
	}
	layout.EachPosition(s, func(at symbolmap.Position) { a.checkPosition(s, at) })
}

func (a *adapter) check(function string) {
	if a.err == nil && symbolmap.IsGUID(function) {
		a.err = fmt.Errorf("the function %s is known only by the MD5 of its name, and GCC needs names; convert a profile that was written without md5",
			textio.Excerpt(function))
	}
}

func (a *adapter) checkPosition(s *symbolmap.Symbol, at symbolmap.Position) {
	if a.err == nil && at.Offset > sample.MaxOffset {
		a.err = sample.OffsetError(s.Name(), at)
	}
	if a.discriminators && at.Discriminator > maxDiscriminator {
		a.tooWide++
	} else if at.Discriminator != 0 {
		a.discriminated++
	}
}

func (a *adapter) fold(at symbolmap.Position) symbolmap.Position {
	if !a.discriminators || at.Discriminator > maxDiscriminator {
		at.Discriminator = 0
	}
	return at
}

func (a *adapter) rename(function string) string {
	renamed, found := a.names[function]
	if !found {
		if renamed = withoutSuffix(function); a.wantsEmittedNames() {
			renamed = baseStructor(renamed)
		}
		a.names[function] = renamed
	}
	return renamed
}

// withoutSuffix gives a clone such as f.part.0 the name of its origin.
func withoutSuffix(function string) string {
	if dot := strings.IndexByte(function, '.'); dot > 0 {
		return function[:dot]
	}
	return function
}

// baseStructor turns the C4 or D4 that GCC's debug information gives a constructor or destructor
// into the C2 or D2 of the function that it emits.
func baseStructor(function string) string {
	if !strings.HasPrefix(function, "_ZN") || !strings.Contains(function, "C4") && !strings.Contains(function, "D4") {
		return function
	}
	tree, err := demangle.ToAST(function, demangle.NoParams)
	if err != nil || !isStructor(tree) {
		return function
	}
	// The same two characters can be part of an identifier; only the right ones leave the meaning as it is.
	meaning := demangle.Filter(function)
	for i := range len(function) - 1 {
		if code := function[i : i+2]; code == "C4" || code == "D4" {
			if changed := function[:i+1] + "2" + function[i+2:]; demangle.Filter(changed) == meaning {
				return changed
			}
		}
	}
	return function
}

func isStructor(tree demangle.AST) bool {
	switch node := tree.(type) {
	case *demangle.Constructor, *demangle.Destructor:
		return true
	case *demangle.Qualified:
		return isStructor(node.Name)
	case *demangle.Template:
		return isStructor(node.Name)
	case *demangle.TaggedName:
		return isStructor(node.Name)
	}
	return false
}
