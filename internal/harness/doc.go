// Package harness is what goes around the call of a plugin: the checks before it, and its notes and warnings after it.
package harness
