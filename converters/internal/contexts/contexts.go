package contexts

import (
	"context"
	"errors"
	"github.com/profconv/profconv/converters/internal/counts"
	"github.com/profconv/profconv/internal/probe"
	"github.com/profconv/profconv/internal/program"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
	"iter"
)

func Options() []plugins.Option { return nil }
func Generate(context.Context, *plugins.Env, *program.Program, *probe.Table, iter.Seq[counts.Stack], *symbolmap.Samples) error {
	return errors.New("contexts are not built yet; use --step symbolize:no-contexts")
}
