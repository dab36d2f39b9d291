package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/profconv/profconv/internal/protocol/wire"
	"github.com/profconv/profconv/internal/textio"
)

func (p *Process) start(ctx context.Context) (err error) {
	defer p.watch(p.limits.brief).stop()
	defer context.AfterFunc(ctx, p.child.stop)()
	p.plugin = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  wire.Handshake(),
		VersionedPlugins: wire.PluginSets(func(int) wire.Server { return nil }),
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		RunnerFunc: func(_ hclog.Logger, template *exec.Cmd, folder string) (runner.Runner, error) {
			p.child.env, p.child.folder = template.Env, folder
			return p.child, nil
		},
		UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: socketParent()},
		StartTimeout:     math.MaxInt64, // the watch keeps the time
		Logger:           hclog.NewNullLogger(),
		SyncStdout:       p.child.stderr.log,
		SyncStderr:       p.child.stderr,
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithInitialWindowSize(wire.WindowSize), grpc.WithInitialConnWindowSize(wire.WindowSize),
			grpc.WithIdleTimeout(0), grpc.WithNoProxy(),
		},
	})
	if p.service, err = wire.Connect(p.plugin); err != nil {
		err = p.fail(p.explainStart(err))
	} else {
		p.version = p.plugin.NegotiatedVersion()
		err = p.describe(ctx)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// socketParent returns the temporary directory, unless a socket in it would have a longer path than systems allow.
func socketParent() string {
	const longest = 60
	folder, err := filepath.Abs(os.TempDir())
	if filepath.Separator == '/' && (err != nil || len(folder) > longest) {
		return "/tmp"
	}
	return folder
}

// explainStart words what go-plugin found in terms that a user can act on.
func (p *Process) explainStart(err error) (cause, remedy string) {
	const checkPlugin = "check that it is a plugin of profconv"
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case p.child.folder == "":
		return fmt.Sprintf("gets no socket directory in %s: %v", socketParent(), err), "set TMPDIR to a directory that you can write to"
	case p.child.ID() == "":
		return fmt.Sprintf("cannot be run: %v", err), "check that it is an executable for this system, and that its interpreter is installed"
	}
	line := p.child.handshake.firstLine()
	fields := strings.Split(line, "|")
	switch {
	case line == "":
		ending, _ := p.child.ending(nil)
		return "ended before its handshake (" + ending + ")", checkPlugin
	case len(fields) < 4 || fields[0] != strconv.Itoa(goplugin.CoreProtocolVersion):
		return "printed " + textio.Excerpt(line) + " in place of a handshake", checkPlugin + ", and that it prints nothing else on standard output"
	case !speaks(fields[1]):
		return fmt.Sprintf("speaks version %.20s of the protocol, and this profconv speaks versions 1 to %d", fields[1], wire.Version), "use a newer profconv"
	}
	return "failed its handshake: " + describeStatus(err), tellAuthor
}

func speaks(version string) bool {
	number, _ := strconv.Atoi(version)
	return number >= 1 && number <= wire.Version
}

func describeStatus(err error) string { return status.Convert(err).Message() }
