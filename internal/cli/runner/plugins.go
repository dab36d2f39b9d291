package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/plugins/host"
)

const builtinOrigin = "built-in"

// PluginSources say where plugins come from.
type PluginSources struct {
	files   []string
	timeout time.Duration
	log     bool
}

// Declare adds the flags.
func (f *PluginSources) Declare(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.files, "plugin", nil, "a plugin's executable `FILE`, besides those in PROFCONV_PLUGIN_PATH; repeatable")
	flags.DurationVar(&f.timeout, "plugin-timeout", 0, "the `TIME` that a plugin may take to start and for each call, such as 90s or 2h")
	flags.BoolVar(&f.log, "plugin-log", false, "show all that plugins print")
}

// supply gives a job its plugins, and returns what releases them. It starts no more executables than the job needs.
func (f *PluginSources) supply(ctx context.Context, job *converters.Job) (release func(), err error) {
	l, err := f.newLoader()
	if err != nil {
		return nil, err
	}
	for _, p := range job.Plugins { // a command may bring steps and writers of its own
		l.plugins, l.origins[p.Name] = append(l.plugins, p), builtinOrigin
	}
	if err := l.loadFor(ctx, job); err != nil {
		l.close()
		return nil, err
	}
	job.Plugins, job.Keep = slices.Clone(l.plugins), slices.Concat(job.Keep, f.files)
	job.MorePlugins = func() []plugins.Plugin {
		known := len(l.plugins)
		l.loadRest(ctx)
		return l.plugins[known:]
	}
	return l.close, nil
}

// Offer is a plugin, and the executable that it comes from.
type Offer struct {
	plugins.Plugin
	Origin string
}

// List starts every executable, and returns all plugins. One that yields lacks the roles which its namesake has.
func (f *PluginSources) List(ctx context.Context) ([]Offer, error) {
	l, err := f.newLoader()
	if err != nil {
		return nil, err
	}
	defer l.close()
	if err := l.require(ctx, f.files); err != nil {
		return nil, err
	}
	l.loadRest(ctx)
	var offers []Offer
	for _, p := range l.plugins {
		if !p.Yields {
			offers = append(offers, Offer{p, l.origins[p.Name]})
		} else if p = withoutTakenRoles(p, l.plugins); p.Read != nil || p.Transform != nil || p.Write != nil {
			offers = append(offers, Offer{p, builtinOrigin})
		}
	}
	return offers, context.Cause(ctx)
}

func withoutTakenRoles(p plugins.Plugin, all []plugins.Plugin) plugins.Plugin {
	i := slices.IndexFunc(all, func(other plugins.Plugin) bool { return other.Name == p.Name && !other.Yields })
	if i < 0 {
		return p
	}
	if all[i].Read != nil {
		p.Read = nil
	}
	if all[i].Transform != nil {
		p.Transform = nil
	}
	if all[i].Write != nil {
		p.Write = nil
	}
	return p
}

// loader starts plugin executables, each at most once. The first to offer a name keeps it, unless it yields.
type loader struct {
	*PluginSources
	plugins   []plugins.Plugin
	origins   map[string]string
	tried     []os.FileInfo
	processes []*host.Process
	warnings  []error
}

func (f *PluginSources) newLoader() (*loader, error) {
	if f.timeout < 0 {
		return nil, plugins.Usagef("--plugin-timeout cannot be negative")
	}
	for _, path := range f.files {
		if info, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("plugin %s: %w", path, fileio.Cause(err))
		} else if info.IsDir() {
			return nil, plugins.Usagef("plugin %s is a directory; name an executable, or put the directory in PROFCONV_PLUGIN_PATH", path)
		}
	}
	l := &loader{PluginSources: f, plugins: Builtin(), origins: map[string]string{}}
	for _, p := range l.plugins {
		if !p.Yields {
			l.origins[p.Name] = builtinOrigin
		}
	}
	return l, nil
}

// loadFor starts the executables that the job evidently needs, whose failure is therefore the job's:
// those given with --plugin, then the namesakes of what is still missing.
func (l *loader) loadFor(ctx context.Context, job *converters.Job) error {
	if len(l.missingNames(job)) == 0 && !l.missesExtension(job) {
		return nil
	}
	if err := l.require(ctx, l.files); err != nil {
		return err
	}
	for _, name := range l.missingNames(job) {
		for _, path := range host.Find(host.SearchPath()) {
			base := filepath.Base(path)
			if l.origins[name] != "" || strings.TrimSuffix(base, filepath.Ext(base)) != "profconv-"+name {
				continue
			}
			if err := l.require(ctx, []string{path}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) missingNames(job *converters.Job) (names []string) {
	for _, spec := range append([]string{job.From, job.To}, job.Steps...) {
		if name, _, _ := strings.Cut(spec, ":"); name != "" && l.origins[name] == "" {
			names = append(names, name)
		}
	}
	return names
}

// missesExtension reports whether the output's extension is to choose the format, and means none so far.
func (l *loader) missesExtension(job *converters.Job) bool {
	output := job.Output + job.OutputEach
	if job.To != "" || job.For != "" || filepath.Ext(output) == "" {
		return false
	}
	return !slices.ContainsFunc(l.plugins, func(p plugins.Plugin) bool {
		return !p.Yields && slices.ContainsFunc(p.Extensions, func(ending string) bool { return strings.HasSuffix(output, ending) })
	})
}

// require starts executables that must work.
func (l *loader) require(ctx context.Context, paths []string) error {
	failures := l.load(ctx, paths)
	if len(failures) == 0 {
		return nil
	}
	l.warnings = append(l.warnings, failures[1:]...)
	return failures[0]
}

// loadRest starts all other executables. A broken one may have nothing to do with the job, so it is only a warning.
func (l *loader) loadRest(ctx context.Context) {
	failures := l.load(ctx, slices.Concat(l.files, host.Find(host.SearchPath())))
	l.warnings = append(l.warnings, failures...)
}

// load starts executables side by side, so that slow ones do not add up.
func (l *loader) load(ctx context.Context, paths []string) (failures []error) {
	processes, errs := make([]*host.Process, len(paths)), make([]error, len(paths))
	var group sync.WaitGroup
	for i, path := range paths {
		if l.firstTry(path) {
			config := host.Config{Timeout: l.timeout}
			if l.log {
				config.Log = printableStderr{}
			}
			group.Go(func() { processes[i], errs[i] = host.Start(ctx, path, config) })
		}
	}
	group.Wait()
	for i, process := range processes {
		if errs[i] != nil {
			failures = append(failures, errs[i])
		} else if process != nil {
			l.adopt(process, paths[i])
		}
	}
	return failures
}

func (l *loader) firstTry(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return true // the start will say what is wrong
	}
	if slices.ContainsFunc(l.tried, func(other os.FileInfo) bool { return info.Name() == other.Name() && os.SameFile(info, other) }) {
		return false
	}
	l.tried = append(l.tried, info)
	return true
}

func (l *loader) adopt(process *host.Process, path string) {
	l.processes = append(l.processes, process)
	for _, p := range process.Plugins() {
		switch owner := l.origins[p.Name]; owner {
		case "":
			l.plugins, l.origins[p.Name] = append(l.plugins, p), path
		case builtinOrigin:
			l.warnings = append(l.warnings, fmt.Errorf("plugin %s offers %s, which is built in, so the built-in one is used; rename it", path, p.Name))
		default:
			l.warnings = append(l.warnings, fmt.Errorf("plugin %s offers %s, but so does %s, which comes first; rename or remove one", path, p.Name, owner))
		}
	}
}

// close ends the processes, and prints the warnings now that no progress bar is in the way.
func (l *loader) close() {
	errs := make([]error, len(l.processes))
	var group sync.WaitGroup
	for i, process := range l.processes {
		group.Go(func() { errs[i] = process.Close() })
	}
	group.Wait()
	for _, err := range slices.Concat(l.warnings, errs) {
		if err != nil && !errors.Is(err, context.Canceled) {
			fmt.Fprintf(os.Stderr, "profconv: warning: %s\n", PrintableLines(err.Error()))
		}
	}
}

// printableStderr passes on what a plugin prints, which may hold text from a profile.
type printableStderr struct{}

func (printableStderr) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		text, ended := strings.CutSuffix(string(line), "\n")
		if text = textio.Printable(text); ended {
			text += "\n"
		}
		fmt.Fprint(os.Stderr, text)
	}
	return len(data), nil
}
