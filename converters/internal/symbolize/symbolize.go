// Package symbolize turns the addresses of a map into samples.
package symbolize

import "github.com/profconv/profconv/plugins"

// Name is the name of the step.
const Name = "symbolize"

// Plugin returns the step.
func Plugin() plugins.Plugin { return plugins.Plugin{Name: Name} }
