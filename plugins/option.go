package plugins

import "strconv"

// Option is a key that a plugin takes, as in NAME:KEY=VALUE. Values are checked before any input is read.
type Option struct {
	Name string
	// Doc says in one line what it does.
	Doc  string
	Kind OptionKind
	// Default is the value when the key is absent. Empty means false, zero or no text.
	Default string
	// Choices, if there are any, are the only values allowed.
	Choices []string
	// Use tells the run what the value stands for, where that concerns it.
	Use OptionUse
}

// OptionUse is what a run must know about an option of kind [Text].
type OptionUse uint8

// The uses of an option. Zero is none.
const (
	// ReadsFile names a file that must exist, and that no output may replace.
	ReadsFile OptionUse = iota + 1
	// WritesFile names a further output, which is checked before any input is read: see [Env.CreateOutput].
	WritesFile
	// ChoosesEvent names the event that a reader counts. Where recordings would count different events,
	// the run sets it to one that they have in common.
	ChoosesEvent
)

// OptionKind is the type of an option's value.
type OptionKind uint8

// The kinds of option.
const (
	Flag    OptionKind = iota // KEY, no-KEY, KEY=true or KEY=false
	Integer                   // a whole number that is not negative
	Number                    // a finite decimal number that is not negative
	Text
	Pattern // a regular expression in Go's syntax
)

// String returns the kind's name in lower case.
func (k OptionKind) String() string {
	if names := []string{"flag", "integer", "number", "text", "pattern"}; int(k) < len(names) {
		return names[k]
	}
	return "unknown"
}

// Values holds the options that were given or have a default, by name.
type Values map[string]string

// Has reports whether an option was given or has a default.
func (v Values) Has(name string) bool {
	_, found := v[name]
	return found
}

// Flag returns the value of an option of kind [Flag].
func (v Values) Flag(name string) bool {
	set, _ := strconv.ParseBool(v[name])
	return set
}

// Integer returns the value of an option of kind [Integer].
func (v Values) Integer(name string) uint64 {
	n, _ := strconv.ParseUint(v[name], 10, 64)
	return n
}

// Number returns the value of an option of kind [Number].
func (v Values) Number(name string) float64 {
	x, _ := strconv.ParseFloat(v[name], 64)
	return x
}
