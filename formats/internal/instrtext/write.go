package instrtext

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/profconv/profconv/formats/internal/instrtarget"
	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

type printer struct {
	*bufio.Writer
	names map[uint64]string
	sites instrtarget.Sites
	// nameless counts the targets and the functions of traces that text cannot name.
	nameless uint64
}

func write(_ context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) (err error) {
	c := &m.Counters
	if env.For.Family != "" {
		if c, err = instrtarget.Adapt(env, c, compiler.IndexedVersion(env.For)); err != nil {
			return err
		}
		env.Notef("compilers do not read this text; convert it to instr-indexed before a build")
	}
	p := &printer{Writer: bufio.NewWriter(w), names: c.NamesByGUID()}
	p.header(env, c)
	for f := range c.Functions() {
		if !fitsLine(f.Name) {
			return fmt.Errorf("text cannot hold the function name %s; write instr-indexed, or rename the function", textio.Excerpt(f.Name))
		}
		p.function(f)
		if len(f.Uniform) > 0 {
			env.Warnf("uniform-counters", 1, "text cannot hold the uniformity bits of GPU code, so they are left out; write instr-indexed")
		}
	}
	p.sites.Report(env)
	env.Warnf("names-unknown", p.nameless, "text cannot name some targets of calls or functions of traces, so they become unknown; instr-indexed keeps their hashes")
	if ids := len(c.BuildIDs()); ids > 0 {
		env.Notef("left out %s, which text cannot hold", textio.Plural(ids, "build id"))
	}
	return p.Flush()
}

// fitsLine reports whether a name on a line of its own is read back as that name.
func fitsLine(name string) bool {
	isCount := func(text string) bool { return strings.Trim(text, "0123456789") == "" }
	size, dollar := strings.CutPrefix(name, "$")
	return name == strings.TrimSpace(name) && !strings.ContainsAny(name, "\r\n") && !strings.HasPrefix(name, "\ufeff") &&
		!isCount(name) && name[0] != '#' && name[0] != ':' && !(dollar && isBitmapSize(size))
}

// The errors of the writer below show in Flush.

func (p *printer) text(text string) { _, _ = p.WriteString(text) }

// number writes a line with a number, after some text.
func (p *printer) number(before string, n uint64) {
	_, _ = p.Write(append(strconv.AppendUint(append(p.AvailableBuffer(), before...), n, 10), '\n'))
}

func (p *printer) header(env *plugins.Env, c *symbolmap.Counters) {
	left := c.Kind
	for _, flag := range flags {
		if left&flag.kind == flag.kind {
			left &^= flag.kind
			p.text("# " + flag.comment + "\n" + flag.line + "\n")
		}
	}
	if left&symbolmap.EntryOnly != 0 {
		p.text(entryOnlyComment + "\n")
		env.Notef("only a comment says that the profile is entry-only; LLVM's tools will take it for block coverage")
	}
	if left&symbolmap.Temporal == 0 {
		return
	}
	traces, runs := instrtarget.Traces(env, c)
	p.number(tracesFlag+"\n# Num Temporal Profile Traces:\n", uint64(len(traces)))
	p.number("# Temporal Profile Trace Stream Size:\n", runs)
	for _, trace := range traces {
		p.number("# Weight:\n", trace.Weight)
		var names []string
		for _, guid := range trace.Functions {
			if name := p.names[guid]; fitsLine(name) && !strings.Contains(name, ",") {
				names = append(names, name)
			} else {
				p.nameless++
			}
		}
		p.text(strings.Join(names, ",") + ",\n")
	}
	p.text("\n")
}

func (p *printer) function(f *symbolmap.Function) {
	p.text(f.Name)
	p.number("\n# Func Hash:\n", f.Hash)
	p.number("# Num Counters:\n", uint64(len(f.Counts)))
	p.number("# Counter Values:\n", instrprof.FirstCounter(f))
	for _, n := range f.Counts[1:] {
		p.number("", n)
	}
	if len(f.Bitmap) > 0 {
		p.number("# Num Bitmap Bytes:\n$", uint64(len(f.Bitmap)))
		p.text("# Bitmap Byte Values:\n")
		for _, b := range f.Bitmap {
			p.text("0x" + strconv.FormatUint(uint64(b), 16) + "\n")
		}
		p.text("\n")
	}
	p.values(p.sites.Of(f))
	p.text("\n")
}

func (p *printer) values(all *[symbolmap.ValueKinds][]symbolmap.Site) {
	var kinds uint64
	for _, sites := range all {
		kinds += uint64(min(len(sites), 1))
	}
	if kinds == 0 {
		return
	}
	p.number("# Num Value Kinds:\n", kinds)
	for kind, kindName := range []string{"IndirectCallTarget", "MemOPSize", "VTableTarget"} {
		if len(all[kind]) == 0 {
			continue
		}
		p.number("# ValueKind = IPVK_"+kindName+":\n", uint64(kind))
		p.number("# NumValueSites:\n", uint64(len(all[kind])))
		for _, site := range all[kind] {
			p.number("", uint64(len(site)))
			for _, v := range site {
				p.text(p.valueName(symbolmap.ValueKind(kind), v.Value))
				p.number(":", v.Count)
			}
		}
	}
}

func (p *printer) valueName(kind symbolmap.ValueKind, value uint64) string {
	if kind == symbolmap.MemOpSizes {
		return strconv.FormatUint(value, 10)
	}
	if name := p.names[value]; fitsLine(name) {
		return name
	}
	if value != 0 {
		p.nameless++
	}
	return unknownTarget
}
