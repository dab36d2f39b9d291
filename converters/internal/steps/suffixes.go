package steps

import (
	"cmp"
	"slices"
	"strings"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func stripSuffixesStep() plugins.Plugin {
	return plugins.Plugin{
		Name: "strip-suffixes", Doc: "merge the clones that compilers name .llvm.N, .part.N and .cold",
		Options: []plugins.Option{
			{Name: "uniq", Kind: plugins.Flag, Doc: "also strip .__uniq.N, for a build without -funique-internal-linkage-names"},
			{Name: "specialized", Kind: plugins.Flag, Doc: "also strip .constprop.N, .isra.N, .lto_priv.N and .specialized.N"},
		},
		Needs: namedParts(), Transform: transform(stripSuffixes),
	}
}

func stripSuffixes(env *plugins.Env, m *symbolmap.Map) error {
	if err := needNames(env, m); err != nil {
		return err
	}
	specialized := env.Options.Flag("specialized")
	strips := map[string]bool{
		"llvm": true, "part": true, "cold": true, "__uniq": env.Options.Flag("uniq"),
		"constprop": specialized, "isra": specialized, "lto_priv": specialized, "specialized": specialized,
	}
	var plain map[string]string
	if strips["__uniq"] {
		plain = staticNamesOfC(m)
	}
	renameAll(env, m, "strip-suffixes", func(name string) string { return cmp.Or(plain[name], stripName(name, strips)) })
	return nil
}

// stripName removes from the known suffixes at the end of a name those that are marked.
func stripName(name string, strips map[string]bool) string {
	var kept []string
	for {
		rest, word := cutSuffix(name)
		strip, known := strips[word]
		if !known {
			slices.Reverse(kept)
			return name + strings.Join(kept, "")
		}
		if !strip {
			kept = append(kept, name[len(rest):])
		}
		name = rest
	}
}

// cutSuffix splits off a final .WORD.N or .cold. The word is empty if there is no such suffix.
func cutSuffix(name string) (rest, word string) {
	if rest, found := strings.CutSuffix(name, ".cold"); found && rest != "" {
		return rest, "cold"
	}
	unnumbered := strings.TrimRight(name, "0123456789")
	stem, dotted := strings.CutSuffix(unnumbered, ".")
	dot := strings.LastIndexByte(stem, '.')
	if !dotted || unnumbered == name || dot <= 0 {
		return name, ""
	}
	return stem[:dot], stem[dot+1:]
}
