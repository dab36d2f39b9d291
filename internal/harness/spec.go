package harness

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/plugins"
)

// ParseOptions returns the values of a plugin's options: those in text, which is what follows the colon,
// else those in defaults, else the declared defaults. Defaults that the plugin does not declare are ignored.
func ParseOptions(p *plugins.Plugin, text string, defaults map[string]string) (plugins.Values, error) {
	values := plugins.Values{}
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
		if negated := declared(p, strings.TrimPrefix(key, "no-")); option == nil && negated != nil && negated.Kind == plugins.Flag && !hasValue {
			option, value, hasValue = negated, "false", true
		}
		switch {
		case option == nil:
			return nil, unknownKey(p, key)
		case given[option.Name]:
			return nil, plugins.Usagef("%s: the option %s is given twice", p.Name, option.Name)
		case !hasValue && option.Kind == plugins.Flag:
			value = "true"
		case value == "":
			return nil, plugins.Usagef("%s: the option %s needs a value, as in %s=VALUE", p.Name, key, key)
		}
		values[option.Name], given[option.Name] = value, true
	}
	for _, option := range p.Options {
		if value, found := values[option.Name]; found {
			if err := check(option, value); err != nil {
				return nil, plugins.Usagef("%s: %s=%s: %v", p.Name, option.Name, value, err)
			}
		}
	}
	return values, nil
}

// Escape protects the commas of a value.
func Escape(value string) string { return strings.ReplaceAll(value, ",", `\,`) }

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

func declared(p *plugins.Plugin, name string) *plugins.Option {
	if i := slices.IndexFunc(p.Options, func(o plugins.Option) bool { return o.Name == name }); i >= 0 {
		return &p.Options[i]
	}
	return nil
}

func unknownKey(p *plugins.Plugin, key string) error {
	if len(p.Options) == 0 {
		return plugins.Usagef("%s has no option %q; it takes none", p.Name, key)
	}
	var names []string
	for _, option := range p.Options {
		names = append(names, option.Name)
	}
	return plugins.Usagef("%s has no option %q; choose from %s", p.Name, key, strings.Join(names, ", "))
}

func check(option plugins.Option, value string) error {
	if len(option.Choices) > 0 && !slices.Contains(option.Choices, value) {
		return errors.New("choose from " + strings.Join(option.Choices, ", "))
	}
	switch option.Kind {
	case plugins.Flag:
		if _, err := strconv.ParseBool(value); err != nil {
			return errors.New("write true or false")
		}
	case plugins.Integer:
		if _, err := strconv.ParseUint(value, 10, 64); err != nil {
			return errors.New("write a whole number that is not negative")
		}
	case plugins.Number:
		if x, err := strconv.ParseFloat(value, 64); err != nil || !(x >= 0) || math.IsInf(x, 0) {
			return errors.New("write a number that is not negative")
		}
	case plugins.Pattern:
		_, err := regexp.Compile(value)
		return err
	}
	return nil
}
