package converters

import (
	"github.com/profconv/profconv/converters/internal/steps"
	"github.com/profconv/profconv/converters/internal/symbolize"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/plugins"
)

// Builtin returns the steps that come with profconv.
func Builtin() []plugins.Plugin {
	return append(harness.Builtin(symbolize.Plugin()), steps.Plugins()...)
}
