package compat

import (
	"context"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/cli/compat/toolflags"
	"github.com/profconv/profconv/internal/cli/runner"
)

const propellerFlags = "propeller_symorder propeller_output_module_name profiled_binary_name"

func declarePropellerFlags(f *toolflags.Set, symbolOrder *string) {
	f.Text(symbolOrder, "propeller_symorder", "FILE", "where to write Propeller's order for the linker")
	f.Bool(new(bool), "propeller_output_module_name", "the clusters name the file of a function where its name is not unique, with or without this flag")
	f.Text(new(string), "profiled_binary_name", "NAME", "has no effect, as the build id tells what the binary was called when it ran")
	f.Refuse("propeller_cfg_dump_dir= propeller_split_only propeller_layout_only propeller_chain_split propeller_chain_split_threshold=",
		"the layout has no settings, and its graphs are not dumped")
}

// runPropeller takes several recordings, as the peer does for this format only: joined by semicolons, or as @LIST.
func (a *autoFDO) runPropeller(ctx context.Context, symbolOrder string) error {
	writer := options{}
	if symbolOrder != "" {
		writer["order"] = symbolOrder
	}
	a.Job.To, a.Job.Binaries = writer.spec("propeller-clusters"), []string{a.binary}
	if !a.branches {
		a.addStep("--use_lbr", dropBranches)
	}
	a.warnUnused("sample_threshold_frac debug_dump dump_cutoff_percent prof_sym_list use_fs_discriminator", "sample profiles")
	var named runner.Inputs
	var paths []string
	if list, isList := strings.CutPrefix(a.profile, "@"); isList {
		named.Lists, a.Job.Keep = []string{list}, []string{list}
	} else {
		paths = slices.DeleteFunc(strings.Split(a.profile, ";"), func(path string) bool { return path == "" })
	}
	inputs, err := named.Collect(paths)
	if err != nil {
		return err
	}
	return a.convert(ctx, inputs)
}
