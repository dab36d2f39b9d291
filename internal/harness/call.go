package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Check asks a plugin whether it can work with its options.
func Check(p *plugins.Plugin, env plugins.Env, role plugins.Role) error {
	if p.Check == nil {
		return nil
	}
	env.Report = nil
	return p.Check(&env, role)
}

// Admit refuses a map that a step cannot work on.
func Admit(step *plugins.Plugin, parts symbolmap.Parts) error {
	switch needs := step.Needs; {
	case needs == 0:
	case parts.Unsymbolized()&^needs != 0:
		return errors.New("it needs functions, and the profile still holds addresses; give --binary and a format that holds samples, and put the step after symbolize")
	case parts&needs != 0:
	case needs == symbolmap.SamplesPart && parts&symbolmap.CountersPart != 0:
		return errors.New("it applies to sample profiles, and this one is instrumented; leave the step out")
	default:
		return fmt.Errorf("it applies to %s, and the profile holds %s; leave the step out", needs, parts)
	}
	return nil
}

// firstRelease is the names that no user's plugin can have relied on. The list is closed.
const firstRelease = `sample-extbinary sample-text sample-binary gcc-afdo instr-indexed instr-raw instr-text perf perf-script
	unsymbolized pprof go-pgo symbolmap html
	symbolize filter scale trim flatten nest max-targets strip-suffixes rename fold-discriminators sparse`

// Builtin prepares the plugins that come with profconv. Those added since the first release yield to a user's.
// Each gets its defaults and its checks also when a program calls it outside a run, with an Env of its own.
func Builtin(list ...plugins.Plugin) []plugins.Plugin {
	released := strings.Fields(firstRelease)
	for i, p := range list {
		list[i] = selfContained(p)
		list[i].Yields = !slices.Contains(released, p.Name)
	}
	return list
}

func selfContained(p plugins.Plugin) plugins.Plugin {
	prepare := func(given *plugins.Env, role plugins.Role) (*plugins.Env, error) {
		env, err := plugins.NewEnv(p, p.Name, *given)
		if err != nil {
			return nil, err
		}
		return env, Check(&p, *env, role)
	}
	outer := p
	if p.Read != nil {
		outer.Read = func(ctx context.Context, env *plugins.Env, inputs []plugins.Input) (*symbolmap.Map, error) {
			env, err := prepare(env, plugins.ReadRole)
			if err != nil {
				return nil, err
			}
			return p.Read(ctx, env, inputs)
		}
	}
	if p.Transform != nil {
		outer.Transform = func(ctx context.Context, env *plugins.Env, m *symbolmap.Map) error {
			env, err := prepare(env, plugins.StepRole)
			if err := cmp.Or(err, Admit(&p, m.Parts())); err != nil {
				return err
			}
			return p.Transform(ctx, env, m)
		}
	}
	if p.Write != nil {
		outer.Write = func(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
			env, err := prepare(env, plugins.WriteRole)
			if err != nil {
				return err
			}
			return p.Write(ctx, env, m, w)
		}
	}
	return outer
}
