// Package serve makes a program a plugin of profconv:
//
//	func main() { serve.Main(plugins.Plugin{Name: "mine", Doc: "my format", Write: write}) }
//
// The plugins are the same structs that run inside profconv; docs/plugins.md is a tutorial.
package serve

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/protocol/mapcodec"
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/protocol/wire"
	"github.com/profconv/profconv/plugins"
)

// Main serves the plugins to the profconv that started this process, and then exits.
// Nothing may be printed on standard output before it. Run by hand, the program says what it is.
func Main(offered ...plugins.Plugin) {
	if os.Getenv(wire.CookieKey) != wire.CookieValue {
		fmt.Fprintf(os.Stderr, "%s is a plugin, which profconv starts; try: profconv plugins --plugin %s\n", filepath.Base(os.Args[0]), os.Args[0])
		os.Exit(2)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300) // the heap is mostly a growing map, in which a collection finds nothing
	}
	stdout, stderr := os.Stdout, os.Stderr
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: wire.Handshake(),
		VersionedPlugins: wire.PluginSets(func(version int) wire.Server {
			return &server{offered: offered, version: version, restoreStdio: sync.OnceFunc(func() { os.Stdout, os.Stderr = stdout, stderr })}
		}),
		Logger: hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: stderr, DisableTime: true}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(wire.MaxMessageSize),
				grpc.InitialWindowSize(wire.WindowSize), grpc.InitialConnWindowSize(wire.WindowSize))...)
		},
	})
	os.Exit(0)
}

type server struct {
	offered []plugins.Plugin
	version int // of the protocol
	// restoreStdio undoes go-plugin's detour through gRPC, which loses the last words of a process that exits.
	restoreStdio func()
}

func (s *server) Describe(context.Context, *pluginpb.DescribeRequest) (*pluginpb.DescribeReply, error) {
	s.restoreStdio()
	reply := &pluginpb.DescribeReply{}
	for _, p := range s.offered {
		// A host of version 1 refuses a plugin that names a later part.
		if s.version == 1 && p.Holds != 0 {
			if p.Holds &= mapcodec.Version1Parts; p.Holds == 0 {
				p.Write = nil
			}
			if p.Read == nil && p.Transform == nil && p.Write == nil {
				continue
			}
		}
		reply.Plugins = append(reply.Plugins, wire.EncodePlugin(p))
	}
	return reply, nil
}

func (s *server) Detect(_ context.Context, request *pluginpb.DetectRequest) (*pluginpb.DetectReply, error) {
	reply := &pluginpb.DetectReply{}
	err := parallel.Guard(func() error {
		for _, p := range s.offered {
			switch {
			case p.Name != request.Plugin:
			case len(request.Directory) == 0:
				reply.Detected = p.Detect != nil && p.Detect(request.Head)
			case p.DetectDirectory != nil:
				for _, file := range p.DetectDirectory(string(request.Directory)) {
					reply.Files = append(reply.Files, []byte(file))
				}
			}
		}
		return nil
	})
	return reply, err
}

func (s *server) Run(stream wire.PluginStream) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	start := first.GetStart()
	i := slices.IndexFunc(s.offered, func(p plugins.Plugin) bool { return p.Name == start.GetPlugin() })
	if i < 0 {
		return fmt.Errorf("there is no plugin %q", start.GetPlugin())
	}
	c := newCall(stream, s.version)
	return c.finish(parallel.Guard(func() error { return c.run(s.offered[i], start) }))
}
