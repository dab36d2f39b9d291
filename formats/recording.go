package formats

import "github.com/profconv/profconv/plugins"

func recordingFormats() []plugins.Plugin {
	return nil
}
