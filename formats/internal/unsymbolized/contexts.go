package unsymbolized

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/contexts"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const frameSeparator = " @ "

func headingOf(group *contexts.Group, base uint64) (string, error) {
	var frames []string
	for _, call := range group.Calls {
		frames = append(frames, fmt.Sprintf("%#x", call-base))
	}
	for _, caller := range group.Callers {
		frames = append(frames, caller.Name+":"+names.Position(caller.At))
	}
	if group.Function != "" {
		frames = append(frames, group.Function)
	}
	for _, frame := range frames {
		if strings.ContainsAny(frame, "\r\n") || strings.Contains(frame, frameSeparator) {
			return "", fmt.Errorf("the name %s cannot stand in a context; write symbolmap", textio.Excerpt(frame))
		}
	}
	return "[" + strings.Join(frames, frameSeparator) + "]", nil
}

// parseHeading takes the text between the brackets.
func parseHeading(text string, base uint64) (group *contexts.Group, ok bool) {
	if group = (&contexts.Group{}); text == "" {
		return group, true
	}
	frames := strings.Split(text, frameSeparator)
	if len(frames) > symbolmap.MaxDepth {
		return nil, false
	}
	if strings.HasPrefix(text, "0x") {
		for _, frame := range frames {
			call, err := strconv.ParseUint(frame, 0, 64)
			if err != nil {
				return nil, false
			}
			group.Calls = append(group.Calls, call+base)
		}
		return group, true
	}
	for _, frame := range frames[:len(frames)-1] {
		colon := strings.LastIndexByte(frame, ':')
		first, second, dotted := strings.Cut(frame[colon+1:], ".")
		offset, err := strconv.ParseUint(first, 10, 32)
		var discriminator uint64
		if err == nil && dotted {
			discriminator, err = strconv.ParseUint(second, 10, 32)
		}
		if colon <= 0 || err != nil {
			return nil, false
		}
		group.Callers = append(group.Callers, symbolmap.Frame{Name: frame[:colon], At: symbolmap.Position{Offset: uint32(offset), Discriminator: uint32(discriminator)}})
	}
	group.Function = frames[len(frames)-1]
	return group, group.Function != ""
}

// readHeading ends at the line after it.
func (r *reader) readHeading() error {
	line := strings.TrimSpace(string(r.Line()))
	group, ok := parseHeading(line[1:len(line)-1], r.base)
	if !ok {
		return r.Errorf("%s is no context; write one as [main:3 @ caller:1.2 @ leaf] or [0x7f4 @ 0x7bf]", textio.Excerpt(line))
	}
	if r.groups = append(r.groups, group); !r.next() {
		return r.cutShort("the last context has no lists")
	}
	return nil
}

// symbolizeGroups makes a sample profile at once, since addresses have no place for contexts that are already unwound.
// The binary's one mapping has the sum of all groups.
func symbolizeGroups(ctx context.Context, env *plugins.Env, b *pairing.Binary, groups []*contexts.Group) (*symbolmap.Map, error) {
	p, err := program.Open(b.Binary, program.Options{Package: env.Options["dwp"]})
	if err != nil {
		return nil, err
	}
	defer p.Close()
	named := slices.ContainsFunc(groups, func(g *contexts.Group) bool { return g.Function != "" })
	if named && slices.ContainsFunc(groups, func(g *contexts.Group) bool { return g.Calls != nil }) {
		return nil, errors.New("contexts of names and of addresses do not mix; keep them in separate files")
	}
	byProbes := !named && env.Options.Flag("probes") && p.ProbeFile() != nil
	m := &symbolmap.Map{Samples: symbolmap.Samples{Probes: byProbes, FlowSensitive: p.FlowSensitive}}
	p.NamesOnly = byProbes
	err = parallel.Guard(func() error {
		for _, group := range groups {
			for _, call := range group.Calls {
				p.Want(call)
			}
		}
		recorded, err := b.Gather(p, counts.BranchStacks)
		if err == nil {
			err = p.Load(ctx, env)
		}
		var probes *probe.Table
		if err == nil && byProbes {
			p.AddSymbols()
			probes, err = p.LoadProbes(env)
		}
		if err == nil {
			err = b.CheckFit(env, recorded)
		}
		if err != nil {
			return err
		}
		recorded.Report(env)
		if recorded.Tallies.Ranges[counts.Attributed]+recorded.Tallies.Branches[counts.Attributed] == 0 {
			return fmt.Errorf("nothing of it is in code of %s that has debug information; give the binary that was recorded, built with -g", b.Path)
		}
		for _, group := range groups {
			group.Ranges = slices.DeleteFunc(group.Ranges, func(r counts.Range) bool {
				return p.Text.Kind(r.First) == insn.Invalid || p.Text.Kind(r.Last) == insn.Invalid || !p.Text.FallsThrough(r.First, r.Last)
			})
		}
		return contexts.Count(ctx, env, p, probes, groups, &m.Samples)
	})
	return m, err
}
