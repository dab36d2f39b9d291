package inspect

import (
	"cmp"
	"io"
	"strings"

	"github.com/profconv/profconv/internal/report/check"
	"github.com/profconv/profconv/internal/textio"
)

// Verdict is the result of a check, with its lists of functions cut and styled.
type Verdict struct{ *check.Verdict }

// DescribeVerdict takes over a verdict.
func DescribeVerdict(v *check.Verdict, options Options) Verdict {
	if match := v.Match; match != nil {
		for _, list := range []*[]check.Unmatched{&match.Stale, &match.Missing} {
			*list = top(*list, options.Top)
			for i, f := range *list {
				(*list)[i].Name = options.style()(f.Name)
			}
		}
	}
	return Verdict{v}
}

// Print writes the verdict for a terminal.
func (v Verdict) Print(w io.Writer) error {
	p := newPage(w)
	if v.Version > 0 {
		p.linef("format: %s, version %d", v.Format, v.Version)
	} else {
		p.linef("format: %s", v.Format)
	}
	p.linef("%s reads it: %s", cmp.Or(v.Compiler, "a compiler"), yesNo(v.Readable))
	if len(v.Flags) > 0 {
		p.linef("flags: %s", strings.Join(v.Flags, " "))
	}
	if v.HotCount > 0 {
		p.linef("enough samples: %s (counts of %s or more make up 90%%)", yesNo(v.EnoughSamples), textio.Number(v.HotCount))
	}
	if m := v.Match; m != nil {
		p.linef("match by %s: %s of the weight (%s stale, %s missing)", m.By, ExactPercent(m.Share), ExactPercent(m.StaleShare), ExactPercent(m.MissingShare))
		if m.Refresh != nil {
			p.linef("refresh would recover %s, for a match of about %s:", percent(m.Refresh.Share-m.Share), percent(m.Refresh.Share))
			p.linef("  %s", m.Refresh.Command)
		}
	}
	if v.Age != nil {
		p.linef("newest recording: %s (%s ago)", v.Age.Newest, check.Days(v.Age.Seconds))
	}
	for _, warning := range v.Warnings {
		p.linef("warning: %s", warning)
	}
	for _, problem := range v.Problems {
		p.linef("problem: %s", problem)
	}
	p.linef("usable: %s", yesNo(v.Usable))
	if v.Match != nil {
		printUnmatched(p, "stale function", v.Match.Stale)
		printUnmatched(p, "missing function", v.Match.Missing)
	}
	return p.Flush()
}

func printUnmatched(p *page, heading string, list []check.Unmatched) {
	if len(list) == 0 {
		return
	}
	rows := [][]string{{"share", heading}}
	for _, f := range list {
		rows = append(rows, []string{ExactPercent(f.Share), f.Name})
	}
	p.table(rows)
}
