package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/profconv/profconv/internal/binary/debuginfod"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/plugins"
)

// search answers one query. It gathers files of one build until it has the code and the debug information.
type search struct {
	*Locator
	ctx   context.Context
	query plugins.BinaryQuery
	// id is that of the query until a file gives its own, which is never padded or cut.
	id string

	first, code, debug *file
	byName             bool
	// rejected says what is wrong with each file that lay where a debug file belongs.
	rejected []string
	// failures are those of servers. inPlace is the trouble with the recorded path, and cached with perf's copy.
	failures        []string
	inPlace, cached string
}

func (s *search) run() (plugins.Binary, error) {
	if err := s.amongGiven(); err != nil {
		return plugins.Binary{}, err
	}
	// A debug file that was given asks for its code, which the build id makes safe to take from where it ran.
	completesGiven := s.first != nil && s.id != "" && s.query.NeedsCode
	s.byDebugLink()
	s.byBuildID(s.directories...)
	// The system has debug files of libraries that the user never asked for, so they alone do not answer a recorded path.
	if s.first != nil || s.query.Path == "" {
		s.byBuildID(s.system)
	}
	if s.first != nil {
		s.inCaches()
	}
	if s.first == nil && s.query.Path == "" && !s.query.NeedsCode {
		s.amongSupplements()
	}
	s.downloadDebugFile()
	pointedTo := s.first != nil
	if s.code == nil && (len(s.given) == 0 || completesGiven) && s.whereItRan() {
		s.byDebugLink()
		s.byBuildID(s.allDirectories()...)
		s.inCaches()
		s.downloadDebugFile()
	}
	if s.code == nil && (s.first == nil || s.query.NeedsCode) {
		pointedTo = s.download(debuginfod.Executable) || pointedTo
	}
	return s.answer(!pointedTo)
}

func (s *search) answer(inPlace bool) (plugins.Binary, error) {
	if s.first == nil || s.code == nil && s.query.NeedsCode {
		return plugins.Binary{}, s.notFound()
	}
	if s.debug == nil && len(s.rejected) > 0 {
		s.env.Warnf("debug-file-mismatch", 1, "the debug file of %s is not used: %s; install the one of this build, or give it with --binary", s.first, s.rejected[0])
	}
	main := cmp.Or(s.code, s.debug, s.first)
	debug := cmp.Or(s.debug, main)
	layout, err := s.layoutOf(s.ctx, s.query, main, debug)
	if err != nil {
		return plugins.Binary{}, err
	}
	return plugins.Binary{Path: main.path, DebugPath: debug.path, InPlace: inPlace, ByName: s.byName, Layout: layout}, nil
}

// take adds a file of the build that is sought. One that has both parts is preferred, as it has its symbols too.
func (s *search) take(f *file) {
	if s.first == nil {
		s.first, s.id = f, f.buildID
	}
	whole := f.hasCode && f.hasDWARF && (s.code == nil || s.code != s.debug)
	if f.hasCode && (s.code == nil || whole) {
		s.code = f
	}
	if (f.hasDWARF || f.supplement) && (s.debug == nil || whole) {
		s.debug = f
	}
}

func (s *search) inspect(path string) (*file, error) {
	return s.files.get(s.ctx, path, func() (*file, error) { return inspect(path) })
}

// try takes the file at path if it fits, and otherwise says why not. It says nothing of a file that is not there.
func (s *search) try(path string, fits func(*file) bool) (trouble string) {
	f, err := s.inspect(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err.Error()
	case !fits(f):
		return f.String() + " is of another build"
	default:
		s.take(f)
	}
	return ""
}

func (s *search) tryDebugFile(path string, fits func(*file) bool) {
	if trouble := s.try(path, fits); trouble != "" && !slices.Contains(s.rejected, trouble) {
		s.rejected = append(s.rejected, trouble)
	}
}

func (s *search) hasID(f *file) bool { return f.is(s.id) }

func (s *search) allDirectories() []string { return append(slices.Clone(s.directories), s.system) }

func (s *search) amongGiven() error {
	var ran *file
	if len(s.given) > 0 && s.query.BuildID == "" && objfile.IsLocalPath(s.query.Path) {
		// A JIT compiler leaves hundreds of thousands of paths with no file, which are not worth remembering.
		if _, err := os.Stat(s.query.Path); err == nil {
			ran, _ = s.inspect(s.query.Path) // without it, names are compared
		}
	}
	builds, byName := s.given.fitting(s.query, ran)
	if len(builds) > 1 {
		return fmt.Errorf("%w: with no build id to go by, %s could be any of %s; give only one of them, or link with --build-id",
			plugins.ErrNoBinary, s.sought(), builds)
	}
	for _, build := range builds {
		if s.query.BuildID != "" && build.buildID == "" {
			s.env.Warnf("paired-by-name", 1, "%s is taken for %s by its name alone; check that it is the build that ran", build, s.sought())
		}
		s.byName = byName
		s.take(build)
		for _, f := range s.given.kin(build) {
			if s.take(f); f == s.debug && f.seemsToDescribe(build) {
				s.env.Warnf("paired-by-guess", 1, "%s is taken for the debug file of %s, as their code has one place and size; link with --build-id to be sure", f.path, build.path)
			}
		}
	}
	return nil
}

// byDebugLink looks where GDB does for the file that .gnu_debuglink names, and beside a Mach-O file for its bundle.
func (s *search) byDebugLink() {
	binary := s.code
	if binary == nil || s.debug != nil {
		return
	}
	var places []string
	for _, path := range spellings(binary.path) {
		if binary.format == objfile.MachO {
			places = append(places, path+".dSYM")
		}
		if name, beside := binary.linkName, filepath.Dir(path); name != "" {
			places = append(places, filepath.Join(beside, name), filepath.Join(beside, ".debug", name))
			for _, directory := range s.allDirectories() {
				places = append(places, filepath.Join(directory, beside[len(filepath.VolumeName(beside)):], name), filepath.Join(directory, name))
			}
		}
	}
	isBinary := fileio.SameAs(binary.path)
	for _, path := range places {
		if s.debug == nil && !isBinary(path) {
			s.tryDebugFile(path, func(f *file) bool { return f.describes(binary) })
		}
	}
}

// spellings returns the absolute path, and the file's true place if links lead there.
func spellings(path string) []string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
		return []string{path, target}
	}
	return []string{path}
}

// ids returns the forms of the build id to look under. Old recordings pad those of 8 and 16 bytes with zeros.
func (s *search) ids() []string {
	if !debuginfod.ValidBuildID(s.id) {
		return nil
	}
	for _, digits := range []int{16, 32} {
		if s.first == nil && len(s.id) > digits && objfile.SameBuildID(s.id[:digits], s.id) {
			return []string{s.id[:digits], s.id}
		}
	}
	return []string{s.id}
}

func (s *search) byBuildID(directories ...string) {
	for _, directory := range directories {
		for _, id := range s.ids() {
			path := buildIDPath(directory, id)
			if s.debug == nil {
				s.tryDebugFile(path+".debug", s.hasID)
			}
			// A perf archive holds every library that ran, so only a file with debug information shows what is wanted.
			if isDirectory(path) {
				s.inCacheEntry(path, func(f *file) bool { return s.hasID(f) && (f.hasDWARF || s.first != nil) })
			} else if s.code == nil {
				s.tryDebugFile(path, s.hasID)
			}
		}
	}
}

// amongSupplements looks through the .dwz directories, to whose files Debian makes no .build-id links.
func (s *search) amongSupplements() {
	if s.id == "" {
		return
	}
	for _, directory := range s.allDirectories() {
		_ = filepath.WalkDir(filepath.Join(directory, ".dwz"), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && s.first == nil {
				s.try(path, s.hasID)
			}
			return nil
		})
	}
}

// whereItRan takes the file at the recorded path, or else the copy that perf made of it.
func (s *search) whereItRan() bool {
	if objfile.IsLocalPath(s.query.Path) {
		trouble := s.try(s.query.Path, func(f *file) bool { return s.id == "" || s.hasID(f) })
		s.inPlace = cmp.Or(trouble, s.query.Path+" is not there")
	}
	if s.code == nil {
		s.cached = ""
		s.inCaches()
	}
	return s.code != nil
}

func (s *search) downloadDebugFile() {
	if s.debug == nil {
		s.download(debuginfod.DebugInfo)
	}
}

func (s *search) download(kind debuginfod.Kind) bool {
	if s.client == nil {
		return false
	}
	for _, id := range s.ids() {
		// The only error is that of the context, which Find reports.
		result, _ := s.downloads.get(s.ctx, download{id, kind}, func() (debuginfod.Result, error) { return s.fetch(id, kind), nil })
		for _, failure := range result.Failures {
			if !slices.Contains(s.failures, failure.Error()) {
				s.failures = append(s.failures, failure.Error())
			}
		}
		if result.Path != "" {
			s.tryDebugFile(result.Path, s.hasID)
			return true
		}
	}
	return false
}

// fetch reports failures itself, as a caller may do without a library that is not found.
func (s *search) fetch(id string, kind debuginfod.Kind) debuginfod.Result {
	result := s.client.Fetch(s.ctx, id, kind)
	if s.ctx.Err() != nil {
		return result
	}
	for _, failure := range result.Failures {
		if result.Path != "" {
			s.env.Notef("passed over debuginfod server %v", failure)
		} else {
			s.env.Warnf("debuginfod-failed", 1, "no %s for build id %s from %v; try again, or give the file with --binary", kind, id, failure)
		}
	}
	return result
}
