package converters

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// pattern is a path with fields for what differs between binaries.
type pattern string

const nameField, buildIDField = "{name}", "{build-id}"

var anyField = textio.Pattern(`\{[^{}/]*\}`)

func (p pattern) check(what string) error {
	fields := anyField().FindAllString(string(p), -1)
	if len(fields) == 0 {
		return plugins.Usagef("%s %s is the same for every binary; put %s or %s in it", what, p, nameField, buildIDField)
	}
	for _, field := range fields {
		if field != nameField && field != buildIDField {
			return plugins.Usagef("%s: there is no field %s; choose from %s and %s", what, field, nameField, buildIDField)
		}
	}
	// Then no two paths are one, whatever the fields hold.
	if rest := string(p[anyField().FindStringIndex(string(p))[0]:]); slices.Contains(strings.Split(filepath.ToSlash(rest), "/"), "..") || os.IsPathSeparator(p[len(p)-1]) {
		return plugins.Usagef("%s %s must name a file, with no .. after a field", what, p)
	}
	return nil
}

func (p pattern) fill(name, buildID string) string {
	return strings.NewReplacer(nameField, name, buildIDField, buildID).Replace(string(p))
}

// directory returns the one that all outputs lie in or under.
func (p pattern) directory() string {
	return filepath.Dir(string(p[:anyField().FindStringIndex(string(p))[0]]) + "x")
}

// matcher returns a test of whether a path may be an output.
func (p pattern) matcher() func(path string) bool {
	literals := anyField().Split(absolute(string(p)), -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(strings.ToValidUTF8(literal, "\uFFFD"))
	}
	expression := regexp.MustCompile("^" + strings.Join(literals, `[^/\\]+`) + "$")
	return func(path string) bool { return expression.MatchString(absolute(path)) }
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

// nameOf prefers the name that the user gave. A file that was found by its build id has none of its own.
func nameOf(s *pairing.Subject) string {
	if len(s.Mappings) == 0 || s.Given && slices.Contains(s.Files, s.Path) {
		return safeName(filepath.Base(s.Path))
	}
	recorded := strings.TrimSuffix(s.Mappings[0].ID.Path, objfile.DeletedMark)
	switch {
	case objfile.IsKernelPath(recorded):
		return "vmlinux"
	case recorded != "":
		return safeName(objfile.BaseName(recorded))
	}
	// A heap profile has only build ids.
	return safeName(cmp.Or(s.Mappings[0].ID.BuildID, "unnamed"))
}

// safeName makes one element of a path, on any system, of text from a recording.
func safeName(name string) string {
	const longest = 150 // leaves room for a build id and an extension
	name = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || r == unicode.ReplacementChar || strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, name[:min(len(name), longest)])
	if strings.Trim(name, ". ") == "" || name[0] == '-' || !filepath.IsLocal(name) {
		return "_" + name
	}
	return name
}

// identityOf returns the build id, or else a digest of the file.
func identityOf(s *pairing.Subject) string {
	const longest = 64
	if s.BuildID != "" && len(s.BuildID) <= longest {
		return s.BuildID
	}
	sum := sha256.New()
	if f, err := os.Open(s.Path); err == nil {
		defer f.Close()
		_, _ = io.Copy(sum, f) // the conversion tells of a file that cannot be read
	}
	return "sha256-" + hex.EncodeToString(sum.Sum(nil)[:10])
}
