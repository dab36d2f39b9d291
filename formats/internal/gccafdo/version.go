package gccafdo

import (
	"strconv"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/plugins"
)

// version is the number in a file's header. Each GCC refuses all but one.
type version uint32

const (
	// legacy is the default of create_gcov. It has the layout of version 1, and only LLVM reads it.
	legacy     version = compiler.LegacyAFDO
	legacyName         = "legacy"
)

func (v version) known() bool { return v == legacy || 1 <= v && v <= 3 }

// padsStrings says that a string's length counts words, not bytes.
func (v version) padsStrings() bool { return v == 1 || v == legacy }

// hasSummary says that the file also has source files and time stamps.
func (v version) hasSummary() bool { return v == 3 }

// wantsEmittedNames says that GCC knows a constructor only by the name of its code. Older versions
// find an inlined one only by the name in the debug information.
func (v version) wantsEmittedNames() bool { return v == 3 }

// dialect is what the compiler at the other end understands.
type dialect struct {
	version
	discriminators bool
	// guessed says that GCC 12 may be the reader, though discriminators are kept.
	guessed bool
}

func chooseDialect(env *plugins.Env) (dialect, error) {
	d, wanted := dialect{version: 2}, version(compiler.AFDOVersion(env.For))
	switch asked := env.Options["version"]; {
	case asked == legacyName:
		d.version = legacy
	case asked != "":
		n, _ := strconv.Atoi(asked) // one of the option's choices
		d.version = version(n)
	case env.For.Major != 0:
		d.version = wanted
	default:
		env.Notef("%s has version 2, which only GCC 12 to 15 read; for another GCC add --for gcc-N", name)
	}
	if env.For.Major != 0 && d.version != wanted {
		return d, plugins.Usagef("%s reads only version %d of %s; %w", env.For, wanted, name,
			plugins.Remedy{Setting: name + ":version", Text: "leave out the option version"})
	}
	switch {
	case env.Options.Has("discriminators"):
		d.discriminators = env.Options.Flag("discriminators")
	case env.For.Major != 0:
		d.discriminators = compiler.MatchesDiscriminators(env.For)
	default:
		d.discriminators, d.guessed = d.version != 1, d.version == 2
	}
	return d, nil
}

func checkOptions(env *plugins.Env, role plugins.Role) (err error) {
	if role == plugins.WriteRole {
		_, err = chooseDialect(env)
	}
	return err
}
