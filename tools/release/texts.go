package main

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// texts returns the manual, and the licences of all that is linked into the program.
func (t target) texts() ([]member, error) {
	list, err := t.goTool("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}licenses/{{.Path}}{{end}}\t{{.Dir}}\n{{end}}", program)
	if err != nil {
		return nil, err
	}
	goRoot, err := t.goTool("env", "GOROOT")
	if err != nil {
		return nil, err
	}
	var members []member
	for _, line := range slices.Compact(slices.Sorted(strings.SplitSeq(list+"\nlicenses/go\t"+goRoot, "\n"))) {
		place, folder, found := strings.Cut(line, "\t")
		if !found {
			continue
		}
		patterns := []string{"LICEN[CS]E*", "COPYING*", "UNLICENSE*", "NOTICE*"}
		if place == "" { // profconv itself
			patterns = append(patterns, "README.md", "docs", "fleet/profconv_spark.py")
		}
		more, err := gather(os.DirFS(folder), patterns, place)
		if err != nil {
			return nil, err
		}
		members = append(members, more...)
	}
	return members, nil
}

// gather returns the files that match a pattern, or lie in a directory that does, as members under place.
func gather(files fs.FS, patterns []string, place string) (members []member, err error) {
	add := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		members = append(members, member{name: path.Join(place, name), data: data})
		return err
	}
	for _, pattern := range patterns {
		matches, err := fs.Glob(files, pattern)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if err := fs.WalkDir(files, match, add); err != nil {
				return nil, err
			}
		}
	}
	return members, nil
}
