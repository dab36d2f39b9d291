// Package toolflags parses command lines as LLVM's tools and those of AutoFDO do: one or two dashes,
// a value after = or in the next argument, flags and arguments in any order, and response files.
package toolflags

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/textio"
)

// ErrHelp and ErrVersion end parsing when the user asks for those.
var (
	ErrHelp    = errors.New("help was asked for")
	ErrVersion = errors.New("the version was asked for")
)

// Set is the flags of one command. Wherever a method takes names, spaces separate a flag's name from its aliases.
type Set struct {
	// Google adds the habits of gflags: --noflag, hyphens for underscores, and --flagfile.
	Google bool

	flags    []*flag
	refusals []Refusal
}

type flag struct {
	names []string
	// placeholder is empty for a flag that needs no value.
	placeholder, doc string
	set              func(value string) error
	given            bool
}

// Refusal is flags that end the run, with the reason.
type Refusal struct {
	Flags  []string
	Reason string
}

// Func declares a flag with a value. One without doc is not listed by [Set.Usage].
func (s *Set) Func(names, placeholder, doc string, set func(value string) error) {
	s.flags = append(s.flags, &flag{names: strings.Fields(names), placeholder: placeholder, doc: doc, set: set})
}

// BoolFunc declares a flag that is true or false.
func (s *Set) BoolFunc(names, doc string, set func(bool) error) {
	s.Func(names, "", doc, func(value string) error {
		switch strings.ToLower(value) {
		case "", "1", "true", "t", "yes", "y":
			return set(true)
		case "0", "false", "f", "no", "n":
			return set(false)
		}
		return fmt.Errorf("%s is neither true nor false", textio.Excerpt(value))
	})
}

// Bool declares a flag that is true or false.
func (s *Set) Bool(into *bool, names, doc string) {
	s.BoolFunc(names, doc, func(on bool) error { *into = on; return nil })
}

// Text declares a flag with any value. The last one given counts.
func (s *Set) Text(into *string, names, placeholder, doc string) {
	s.Func(names, placeholder, doc, func(value string) error { *into = value; return nil })
}

// List declares a flag that may be repeated.
func (s *Set) List(into *[]string, names, placeholder, doc string) {
	s.Func(names, placeholder, doc, func(value string) error { *into = append(*into, value); return nil })
}

// Number declares a flag with a whole number.
func (s *Set) Number(into *uint64, names, doc string) {
	s.Func(names, "N", doc, func(value string) (err error) { *into, err = ParseNumber(value); return err })
}

// ParseNumber takes decimal numbers, and those with a prefix such as 0x.
func ParseNumber(value string) (uint64, error) {
	n, err := strconv.ParseUint(value, 0, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is not a whole number of at least 0", textio.Excerpt(value))
	}
	return n, nil
}

// Choice declares a flag with one of the values that bars separate in choices.
func (s *Set) Choice(into *string, names, choices, doc string) {
	s.Func(names, choices, doc, func(value string) error {
		if !slices.Contains(strings.Split(choices, "|"), value) {
			return fmt.Errorf("%s is not one of %s", textio.Excerpt(value), strings.ReplaceAll(choices, "|", ", "))
		}
		*into = value
		return nil
	})
}

// Switch declares one of several flags that stand for the values of one setting. It stores its own name.
func (s *Set) Switch(into *string, name, doc string) {
	s.BoolFunc(name, doc, func(on bool) error {
		if on {
			*into = name
		} else if *into == name {
			*into = ""
		}
		return nil
	})
}

// Refuse declares flags that cannot be served. NAME= has a value and is always refused. NAME is true or false,
// and refused if it is true. NAME=false is refused if it is false, as its true is what happens anyway.
func (s *Set) Refuse(flags, reason string) {
	refusal := Refusal{Reason: reason}
	for _, text := range strings.Fields(flags) {
		name, value, hasValue := strings.Cut(text, "=")
		refusal.Flags = append(refusal.Flags, dashed(strings.TrimSuffix(text, "=")))
		if hasValue && value == "" {
			s.Func(name, "VALUE", "", func(string) error { return Refused(reason) })
			continue
		}
		s.BoolFunc(name, "", func(on bool) error {
			if on != hasValue {
				return Refused(reason)
			}
			return nil
		})
	}
	s.refusals = append(s.refusals, refusal)
}

// Refused returns the error of a flag, or of one of its values, that cannot be served.
func Refused(reason string) error { return errors.New("not supported: " + reason) }

// Refusals returns what [Set.Refuse] declared, in order.
func (s *Set) Refusals() []Refusal { return s.refusals }

// Given returns those of the named flags that the command line had, with their dashes.
func (s *Set) Given(names string) (given []string) {
	for _, name := range strings.Fields(names) {
		if s.find(name).given {
			given = append(given, dashed(name))
		}
	}
	return given
}

// Has reports whether the command line had a flag.
func (s *Set) Has(name string) bool { return s.Given(name) != nil }

// Names returns the names of the flags that [Set.Usage] lists.
func (s *Set) Names() (names []string) {
	for _, f := range s.flags {
		if f.doc != "" {
			names = append(names, f.names...)
		}
	}
	return names
}

func (s *Set) find(name string) *flag {
	if s.Google {
		name = strings.ReplaceAll(name, "-", "_")
	}
	for _, f := range s.flags {
		if slices.Contains(f.names, name) {
			return f
		}
	}
	return nil
}

// Parse sets the flags and returns the other arguments.
func (s *Set) Parse(args []string) (rest []string, err error) {
	for len(args) > 0 {
		arg := args[0]
		switch args = args[1:]; {
		case arg == "--":
			return append(rest, args...), nil
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			rest = append(rest, arg)
		default:
			if args, err = s.parseFlag(arg, args); err != nil {
				return nil, err
			}
		}
	}
	return rest, nil
}

func (s *Set) parseFlag(arg string, following []string) ([]string, error) {
	name, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	f := s.find(name)
	if positive, negated := strings.CutPrefix(name, "no"); f == nil && negated && s.Google && !hasValue {
		if other := s.find(positive); other != nil && other.placeholder == "" {
			f, value = other, "false"
		}
	}
	switch {
	case f == nil:
		return nil, fmt.Errorf("there is no flag %s", textio.Excerpt(dashed(name)))
	case f.placeholder != "" && !hasValue && len(following) == 0:
		return nil, fmt.Errorf("%s needs a value", dashed(name))
	case f.placeholder != "" && !hasValue:
		value, following = following[0], following[1:]
	}
	f.given = true
	if err := f.set(value); err != nil {
		return nil, fmt.Errorf("%s: %w", dashed(name), err)
	}
	return following, nil
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

// Usage lists the flags that work.
func (s *Set) Usage() string {
	var text strings.Builder
	for _, f := range s.flags {
		if f.doc == "" {
			continue
		}
		var spellings []string
		for _, name := range f.names {
			spellings = append(spellings, dashed(name))
		}
		fmt.Fprintf(&text, "  %s\n      %s\n", strings.TrimSpace(strings.Join(spellings, ", ")+" "+f.placeholder), f.doc)
	}
	return text.String()
}
