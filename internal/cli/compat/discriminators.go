package compat

import (
	"context"

	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// passBits is how many bits of a flow-sensitive discriminator are set after each pass. Discriminator.h in LLVM defines them.
var passBits = map[string]int{"Base": 8, "Pass1": 14, "Pass2": 20, "Pass3": 26}

// discriminatorFlags say how llvm-profdata reads the discriminators of sample profiles.
type discriminatorFlags struct {
	flowSensitive bool
	pass          string
}

func (d *discriminatorFlags) declare(j *toolJob) {
	j.flags.Bool(&d.flowSensitive, "profile-isfs", "take a sample profile for flow-sensitive, which only ext-binary says itself")
	j.flags.Choice(&d.pass, "fs-discriminator-pass", "Base|Pass1|Pass2|Pass3|PassLast", "of flow-sensitive discriminators, drop the bits of later passes")
}

// addStep serves both flags. Without mark, the profile does not become flow-sensitive, as its format could not say so.
func (d *discriminatorFlags) addStep(j *toolJob, mark bool) {
	if !d.flowSensitive && d.pass == "" {
		return
	}
	j.addStep("--fs-discriminator-pass", func(_ context.Context, _ *plugins.Env, m *symbolmap.Map) error {
		s := &m.Samples
		switch bits, masked := passBits[d.pass]; {
		case s.Len() == 0:
			j.warnUnused("profile-isfs fs-discriminator-pass", sampleProfile)
			return nil
		case masked && (s.FlowSensitive || d.flowSensitive):
			layout.MaskDiscriminators(s, 1<<bits-1)
		case masked:
			j.warnUnused("fs-discriminator-pass", "flow-sensitive profiles, such as text with --profile-isfs")
		}
		s.FlowSensitive = s.FlowSensitive || d.flowSensitive && mark
		return nil
	})
}
