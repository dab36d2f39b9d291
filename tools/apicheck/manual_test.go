package main

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/testing/testenv"
)

// eachFile gives visit the content of the project's files with an extension.
func eachFile(t *testing.T, extension string, visit func(path, text string)) {
	t.Helper()
	err := filepath.WalkDir(testenv.Path(), func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == extension {
			visit(path, string(testenv.ReadFile(t, path)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryWarningIsExplained(t *testing.T) {
	page := string(testenv.ReadFile(t, testenv.Path("docs", "troubleshooting.md")))
	warning := regexp.MustCompile(`(?:Warnf\(|Warning\{|\blose\(|\.warn\()(?:Code: )?"([a-z0-9-]+)"`)
	used := map[string]bool{}
	eachFile(t, ".go", func(path, text string) {
		if strings.HasSuffix(path, "_test.go") || strings.Contains(path, "examples") || strings.Contains(path, "testdata") {
			return
		}
		for _, match := range warning.FindAllStringSubmatch(text, -1) {
			if used[match[1]] = true; !strings.Contains(page, "`"+match[1]+"`") {
				t.Errorf("%s: the warning %s is not explained", path, match[1])
			}
		}
	})
	for code := range used {
		if !slices.Contains(harness.Codes(), code) {
			t.Errorf("the warning %s is missing from internal/harness/codes.go", code)
		}
	}
	for _, code := range harness.Codes() {
		if !used[code] {
			t.Errorf("the warning %s is in internal/harness/codes.go, and never given", code)
		}
	}
	_, warnings, _ := strings.Cut(page, "\n## Warnings")
	for _, row := range regexp.MustCompile("(?m)^\\| `([^|]*)` \\|").FindAllStringSubmatch(warnings, -1) {
		for code := range strings.SplitSeq(row[1], "`, `") {
			if !used[code] {
				t.Errorf("the warning %s is explained, and never given", code)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	anchors := map[string]bool{}
	// A comment in a block of code is no heading.
	code := regexp.MustCompile("(?ms)^```.*?^```$")
	eachFile(t, ".md", func(path, text string) {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
			anchors[path+"#"+strings.ReplaceAll(words, " ", "-")] = true
		}
	})
	eachFile(t, ".md", func(path, text string) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if !testenv.Has(target) || link[2] != "" && !anchors[target+link[2]] {
				t.Errorf("%s: %s%s leads nowhere", path, link[1], link[2])
			}
		}
	})
}
