// Package correlate finds, in a binary, the functions of a raw profile that holds only counters.
package correlate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
)

// Method is the part of a binary that describes its counters. The empty one is whichever it holds.
type Method string

// The methods, by their names in -mllvm -profile-correlate.
const (
	DebugInfo Method = "debug-info"
	Sections  Method = "binary"
)

// Profile is what a raw profile tells of its binary.
type Profile struct {
	instrprof.Target
	// Version is the raw version, which decides the layout of records.
	Version      uint32
	BuildID      string
	CounterBytes uint64
}

// Result is the functions of a binary.
type Result struct {
	Path   string
	Method Method
	// Records have offsets in their sections, and no value sites.
	Records []instrprof.Record

	incomplete   uint64
	missingUnits []error
}

// Warn reports what could not be read.
func (r *Result) Warn(env *plugins.Env) {
	env.Warnf("incomplete-probes", r.incomplete,
		"%s has incomplete descriptions of counters, so their functions are left out; build with -g, and do not thin out the debug information", r.Path)
	if len(r.missingUnits) > 0 {
		env.Warnf("missing-split-dwarf", uint64(len(r.missingUnits)), "%s: %v", r.Path, r.missingUnits[0])
	}
}

// undescribed says that a file is sound, but lacks what the method needs.
type undescribed struct{ error }

// misfit says that a file cannot be the one that wrote the profile.
type misfit struct{ error }

type search struct {
	env     *plugins.Env
	profile Profile
	method  Method
}

// Find returns the functions of the binary that wrote a profile.
func Find(ctx context.Context, env *plugins.Env, profile Profile, method Method) (*Result, error) {
	s := search{env, profile, method}
	find := s.byBuildID
	if profile.BuildID == "" {
		find = s.amongGiven
	}
	result, err := find(ctx)
	if err != nil {
		return nil, fmt.Errorf("it holds only counters and needs its binary: %w", err)
	}
	return result, nil
}

func (s search) byBuildID(ctx context.Context) (*Result, error) {
	query := plugins.BinaryQuery{BuildID: s.profile.BuildID}
	found, err := s.env.FindBinary(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := s.inBinary(ctx, found)
	if _, lacking := errors.AsType[undescribed](err); !lacking || s.method == DebugInfo {
		return result, err
	}
	// A debug file may have lost the sections that the executable still has.
	query.NeedsCode = true
	if whole, findErr := s.env.FindBinary(ctx, query); findErr == nil && whole != found {
		return s.inBinary(ctx, whole)
	}
	return nil, err
}

// amongGiven goes by the size of the counters. Mach-O programs, for one, never write their ids.
func (s search) amongGiven(ctx context.Context) (*Result, error) {
	if len(s.env.Binaries) == 0 {
		return nil, fmt.Errorf("it has no build id to look that up by; %w", plugins.Remedy{Setting: "binary", Text: "give it with --binary"})
	}
	var fitting *Result
	var troubles []string
	for _, path := range s.env.Binaries {
		result, err := s.inBinary(ctx, withBundle(path))
		_, lacking := errors.AsType[undescribed](err)
		if _, other := errors.AsType[misfit](err); lacking || other {
			troubles = append(troubles, err.Error())
			continue
		}
		if err != nil {
			return nil, err
		}
		if fitting != nil && !sameRecords(fitting, result) {
			return nil, fmt.Errorf("it has no build id, and both %s and %s fit it; link with --build-id, or convert the profiles of each binary on their own", fitting.Path, result.Path)
		}
		fitting = result
	}
	if fitting == nil {
		return nil, fmt.Errorf("it has no build id, and no --binary fits it: %s", strings.Join(troubles, "; "))
	}
	return fitting, nil
}

func sameRecords(a, b *Result) bool { return slices.Equal(a.Records, b.Records) }

// inBinary tries the sections first: they cost less than debug information, and describe bitmaps too.
func (s search) inBinary(ctx context.Context, binary plugins.Binary) (*Result, error) {
	paths := slices.Compact([]string{binary.Path, binary.DebugPath})
	for _, method := range []Method{Sections, DebugInfo} {
		for _, path := range paths {
			if s.method != "" && s.method != method {
				continue
			}
			if result, err := s.inFile(ctx, path, binary.Path, method); result != nil || err != nil {
				return result, err
			}
		}
	}
	return nil, undescribed{fmt.Errorf("%s %s", binary.DebugPath, lacks(s.method))}
}

func lacks(method Method) string {
	switch method {
	case DebugInfo:
		return "has no debug information about counters; build with -g -mllvm -profile-correlate=debug-info and give the unstripped file, or leave out --correlate"
	case Sections:
		return "has no section " + dataSection.elf + "; build with -mllvm -profile-correlate=binary and give the unstripped file, or leave out --correlate"
	}
	return "describes its counters neither in debug information nor in a section " + dataSection.elf +
		"; give the unstripped file or its debug file with --binary, --debug-file-directory or --debuginfod"
}

// inFile returns nothing if the file lacks what the method needs.
func (s search) inFile(ctx context.Context, path, executable string, method Method) (result *Result, err error) {
	file, err := objfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = parallel.Guard(func() error {
		var trouble error
		for _, f := range file.Architectures() {
			if err := s.checkFit(f); err != nil {
				trouble = misfit{fmt.Errorf("%w; give the binary that wrote the profile", err)}
				continue
			}
			found, err := s.describe(ctx, f, executable, method)
			switch {
			case err != nil:
				return err
			case found != nil && result != nil && !sameRecords(found, result):
				return errors.New("several of its architectures fit the profile; give the one that ran, from lipo -thin")
			case found != nil:
				result = found
			}
		}
		if result != nil {
			return nil
		}
		return trouble
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	return result, nil
}

func (s search) checkFit(f *objfile.File) error {
	counters := counterSection.in(f)
	// Windows puts marker bytes around the counters, and rounds them up.
	const markers = 16
	switch size, want := counters.Size, s.profile.CounterBytes; {
	case f.Relocatable:
		return errors.New("it is an object file, which has not been linked")
	case size == 0:
		return errors.New("it has no counters")
	case f.BigEndian != s.profile.BigEndian || f.PointerSize != s.profile.PointerSize:
		return errors.New("it is for another architecture")
	case size != want && (f.Format != objfile.COFF || max(size, want)-min(size, want) > markers):
		return fmt.Errorf("it has %d bytes of counters, and the profile has %d", size, want)
	}
	return nil
}

func (s search) describe(ctx context.Context, f *objfile.File, executable string, method Method) (*Result, error) {
	result := &Result{Path: f.Path, Method: method}
	var err error
	if method == Sections {
		result.Records, err = readSections(f, s.profile.Version)
	} else {
		var probes []probe
		probes, err = result.readProbes(ctx, s.env, f, executable, false)
		result.Records = make([]instrprof.Record, len(probes))
		for i := range probes {
			result.Records[i] = probes[i].Record
		}
	}
	if err != nil || len(result.Records) == 0 {
		return nil, err
	}
	skipMarkers(f, result.Records)
	return result, nil
}
