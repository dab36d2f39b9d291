package plugins

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// NewEnv returns base with the options of a SPEC for p, which is NAME or NAME:KEY=VALUE,KEY,no-KEY.
// A key that the SPEC lacks keeps its value in base if p declares it, and otherwise gets its default.
// A mistake gives an error that matches [ErrUsage].
func NewEnv(p Plugin, spec string, base Env) (*Env, error) {
	name, text, _ := strings.Cut(spec, ":")
	if name != p.Name {
		return nil, Usagef("the SPEC %q is not for %s; start it with that name", spec, p.Name)
	}
	values, err := parseOptions(&p, text, base.Options)
	if err != nil {
		return nil, err
	}
	base.Options = values
	return &base, nil
}

func parseOptions(p *Plugin, text string, defaults Values) (Values, error) {
	values := Values{}
	for _, option := range p.Options {
		if value, found := defaults[option.Name]; found {
			values[option.Name] = value
		} else if option.Default != "" {
			values[option.Name] = option.Default
		}
	}
	given := map[string]bool{}
	for _, item := range split(text) {
		key, value, hasValue := strings.Cut(item, "=")
		option := declared(p, key)
		if negated := declared(p, strings.TrimPrefix(key, "no-")); option == nil && negated != nil && negated.Kind == Flag && !hasValue {
			option, value, hasValue = negated, "false", true
		}
		switch {
		case option == nil:
			return nil, unknownKey(p, key)
		case given[option.Name]:
			return nil, Usagef("%s: the option %s is given twice", p.Name, option.Name)
		case !hasValue && option.Kind == Flag:
			value = "true"
		case value == "":
			return nil, Usagef("%s: the option %s needs a value, as in %s=VALUE", p.Name, key, key)
		}
		values[option.Name], given[option.Name] = value, true
	}
	for _, option := range p.Options {
		if value, found := values[option.Name]; found {
			if err := checkValue(option, value); err != nil {
				return nil, Usagef("%s: %s=%s: %v", p.Name, option.Name, value, err)
			}
		}
	}
	return values, nil
}

// split cuts at commas, but not at one after a backslash, nor at one that no key follows, as in a{1,2}.
func split(text string) (items []string) {
	for piece := range strings.SplitSeq(text, ",") {
		last := len(items) - 1
		switch {
		case last >= 0 && strings.HasSuffix(items[last], `\`):
			items[last] = strings.TrimSuffix(items[last], `\`) + "," + piece
		case piece == "":
		case last >= 0 && strings.Contains(items[last], "=") && !startsWithKey(piece):
			items[last] += "," + piece
		default:
			items = append(items, piece)
		}
	}
	return items
}

func startsWithKey(piece string) bool {
	key, _, _ := strings.Cut(piece, "=")
	return key != "" && key[0] >= 'a' && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func declared(p *Plugin, name string) *Option {
	if i := slices.IndexFunc(p.Options, func(o Option) bool { return o.Name == name }); i >= 0 {
		return &p.Options[i]
	}
	return nil
}

func unknownKey(p *Plugin, key string) error {
	if len(p.Options) == 0 {
		return Usagef("%s has no option %q; it takes none", p.Name, key)
	}
	var names []string
	for _, option := range p.Options {
		names = append(names, option.Name)
	}
	return Usagef("%s has no option %q; choose from %s", p.Name, key, strings.Join(names, ", "))
}

func checkValue(option Option, value string) error {
	if len(option.Choices) > 0 && !slices.Contains(option.Choices, value) {
		return errors.New("choose from " + strings.Join(option.Choices, ", "))
	}
	switch option.Kind {
	case Flag:
		if _, err := strconv.ParseBool(value); err != nil {
			return errors.New("write true or false")
		}
	case Integer:
		if _, err := strconv.ParseUint(value, 10, 64); err != nil {
			return errors.New("write a whole number that is not negative")
		}
	case Number:
		if x, err := strconv.ParseFloat(value, 64); err != nil || !(x >= 0) || math.IsInf(x, 0) {
			return errors.New("write a number that is not negative")
		}
	case Pattern:
		_, err := regexp.Compile(value)
		return err
	}
	return nil
}
