// Package host runs plugins in other processes, and offers them as ordinary [plugins.Plugin] values.
//
// A plugin that crashes, hangs or breaks the protocol gives an error with its file's name and the end of its
// standard error. It has no standard input, and neither it nor its children outlive the host.
// It is not a sandbox: a plugin runs with the rights of the user.
package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	goplugin "github.com/hashicorp/go-plugin"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/protocol/wire"
	"github.com/profconv/profconv/plugins"
)

// Config says how to run a plugin. The zero value gives the defaults.
type Config struct {
	// Timeout is how long the start and each call may take, not counting the time spent waiting for the host.
	// If it is zero, the start may take 10 seconds and a call any time; but a call fails after 10 minutes
	// without a message, or on Linux after 30 seconds with neither a message nor use of a processor.
	Timeout time.Duration
	// Log receives all that the plugin prints. By default only the end of its standard error is kept, for errors.
	Log io.Writer

	// limits replaces the defaults in tests.
	limits *limits
}

// Process is a running plugin executable. Its plugins may be used from many goroutines.
type Process struct {
	child   *child
	plugin  *goplugin.Client
	service wire.Client
	version int // of the protocol
	limits  limits
	offered []plugins.Plugin

	lock sync.Mutex
	// fault is why the process was stopped. It is the error of every later call.
	fault error
	// returned says that a call has returned the fault.
	returned bool
}

// Start runs an executable and asks what it offers. The context bounds only the start; call [Process.Close] to end it.
func Start(ctx context.Context, path string, config Config) (*Process, error) {
	p := &Process{child: newChild(path, config.Log), limits: config.effectiveLimits()}
	if err := p.start(ctx); err != nil {
		_ = p.Close() // it has no error but this one
		return nil, err
	}
	return p, nil
}

// Plugins returns the formats and steps that the executable offers.
func (p *Process) Plugins() []plugins.Plugin { return slices.Clone(p.offered) }

// Close ends the process and its children. It returns a fault that no call could return, which is one during Detect.
func (p *Process) Close() error {
	p.child.stop()
	if p.plugin != nil {
		p.plugin.Kill()
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.returned {
		return nil
	}
	return p.fault
}

// halt stops the process for a fault, unless an earlier one did. The cause goes on from "plugin FILE".
func (p *Process) halt(cause, remedy string) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.fault == nil {
		p.child.stop()
		p.fault = fmt.Errorf("plugin %s %s; %s%s", p.child.path, cause, remedy, p.child.stderr.quote())
	}
}

// fail is halt for a caller that returns the error.
func (p *Process) fail(cause, remedy string) error {
	p.halt(cause, remedy)
	p.lock.Lock()
	defer p.lock.Unlock()
	p.returned = true
	return p.fault
}

const tellAuthor = "report it to the plugin's author"

// explain words an error of the connection, whose usual reason is that the process has ended.
func (p *Process) explain(err error) (cause, remedy string) {
	if ending, ended := p.child.ending(err); ended {
		return "ended unexpectedly (" + ending + ")", tellAuthor
	}
	return "failed a call: " + describeStatus(err), tellAuthor
}

func (p *Process) describe(ctx context.Context) error {
	reply, err := p.service.Describe(ctx)
	if err != nil {
		return p.fail(p.explain(err))
	}
	if err := p.offer(reply.Plugins); err != nil {
		return p.fail("describes itself wrongly: "+err.Error(), tellAuthor)
	}
	return nil
}

func (p *Process) offer(described []*pluginpb.Plugin) error {
	if len(described) == 0 {
		return errors.New("it offers no format and no step")
	}
	for _, d := range described {
		offered, err := wire.DecodePlugin(d)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(p.offered, func(other plugins.Plugin) bool { return other.Name == d.Name }) {
			return fmt.Errorf("it offers %s twice", d.Name)
		}
		r := remote{p, d.Name, d.KeepsVersions}
		if d.Checks {
			offered.Check = r.check
		}
		if d.DetectsDirectory {
			offered.DetectDirectory = r.detectDirectory
		}
		if d.Detects {
			offered.Detect = r.detect
		}
		if d.Reads {
			offered.Read = r.read
		}
		if d.Transforms {
			offered.Transform = r.transform
		}
		if d.Writes {
			offered.Write = r.write
		}
		p.offered = append(p.offered, offered)
	}
	return nil
}
