package textio

import (
	"regexp"
	"sync"
)

// Pattern compiles a regular expression when it is first used. Those of all packages would take a tenth of the program's start.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
