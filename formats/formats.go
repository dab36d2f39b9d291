// Package formats lists the readers and writers that come with profconv.
package formats

import (
	"slices"

	"github.com/profconv/profconv/plugins"
)

// Builtin returns the formats. Where several fit an input or an output, the first is the one to take.
func Builtin() []plugins.Plugin {
	return slices.Concat(sampleFormats(), instrumentedFormats(), recordingFormats(), foreignFormats(), ownFormats(), reportFormats())
}
