package locate

import (
	"cmp"
	"os"
	"path/filepath"
)

// perf record copies every sampled file to its build-id cache, and perf archive packs a part of that. There
// .build-id/ab/cdef is a directory with the binary as elf and its debug file as debug; before Linux 4.8 it is the binary.

// perfCache returns the directory of the user's cache, or nothing.
func perfCache() string {
	if directory := os.Getenv("PERF_BUILDID_DIR"); directory != "" {
		return directory
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".debug")
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func buildIDPath(directory, id string) string {
	return filepath.Join(directory, ".build-id", id[:2], id[2:])
}

// inCaches takes what is still missing from the user's cache, and from those among the debug directories.
func (s *search) inCaches() {
	for _, id := range s.ids() {
		for _, directory := range s.directories {
			s.inCacheEntry(buildIDPath(directory, id), s.hasID)
		}
		if s.cache != "" {
			entry := buildIDPath(s.cache, id)
			if s.inCacheEntry(entry, s.hasID); !isDirectory(entry) {
				s.tryCached(entry, s.hasID)
			}
		}
	}
}

func (s *search) inCacheEntry(entry string, fits func(*file) bool) {
	if isDirectory(entry) {
		s.tryCached(filepath.Join(entry, "debug"), fits)
		s.tryCached(filepath.Join(entry, "elf"), fits)
	}
}

// tryCached warns of nothing: the copies are hard links, so a program that is overwritten in place changes them too.
func (s *search) tryCached(path string, fits func(*file) bool) {
	if s.code != nil && s.debug != nil {
		return
	}
	// The link leads to a directory that is named after the file, which makes messages clearer.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		s.cached = cmp.Or(s.try(target, fits), s.cached)
	}
}
