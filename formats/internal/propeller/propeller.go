// Package propeller writes the two files of Propeller: the clusters of basic blocks that clang reads in
// llvm/lib/CodeGen/BasicBlockSectionsProfileReader.cpp, and the order of the resulting sections for lld.
package propeller

import (
	"context"
	"io"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Clusters returns the format of -fbasic-block-sections=list=.
func Clusters() plugins.Plugin {
	return plugin("propeller-clusters", "the hot blocks of each function in order, for clang -fbasic-block-sections=list=",
		(*layout).writeClusters, "order", (*layout).writeOrder)
}

// Order returns the format of --symbol-ordering-file.
func Order() plugins.Plugin {
	return plugin("propeller-order", "the order of the sections that propeller-clusters makes, for lld --symbol-ordering-file",
		(*layout).writeOrder, "clusters", (*layout).writeClusters)
}

type writer func(*layout, io.Writer) error

// plugin makes the format of one file, with an option that names the other.
func plugin(name, doc string, writeOwn writer, option string, writeOther writer) plugins.Plugin {
	return plugins.Plugin{
		Name: name, Doc: doc, Holds: symbolmap.AddressesPart, Symbolizes: true,
		Options: []plugins.Option{{Name: option, Kind: plugins.Text, Use: plugins.WritesFile, Doc: "also write propeller-" + option + " to this file"}},
		Write: func(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
			l, err := newLayout(ctx, env, &m.Addresses)
			if err != nil {
				return err
			}
			if err := writeOwn(l, w); err != nil || env.Options[option] == "" {
				return err
			}
			other, err := env.CreateOutput(env.Options[option])
			if err != nil {
				return err
			}
			return writeOther(l, other)
		},
	}
}
