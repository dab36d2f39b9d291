// Package wire is what the two ends of the plugin protocol share: the handshake, the gRPC service,
// and the translation between the types of package plugins and their messages.
package wire

import (
	"context"
	"math"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
)

// The handshake. The cookie is no secret: it only tells a plugin that a host started it.
const (
	// Version is the latest version of the protocol. Both ends also speak every earlier one.
	Version     = 2
	CookieKey   = "PROFCONV_PLUGIN"
	CookieValue = "symbolmap"
)

// Handshake returns the handshake in go-plugin's terms.
func Handshake() goplugin.HandshakeConfig {
	return goplugin.HandshakeConfig{MagicCookieKey: CookieKey, MagicCookieValue: CookieValue}
}

const (
	// DataSize is the most bytes of an input or an output that one message carries.
	DataSize = 1 << 20
	// WindowSize lets a sender stay a few chunks ahead of the receiver.
	WindowSize = 4 << 20
	// MaxMessageSize is protobuf's own limit. Only a single huge function comes near it.
	MaxMessageSize = math.MaxInt32
)

const serviceName = "profconv.plugin.v1.Plugins"

// The two ends of a Run call.
type (
	HostStream   = grpc.BidiStreamingClient[pluginpb.FromHost, pluginpb.FromPlugin]
	PluginStream = grpc.BidiStreamingServer[pluginpb.FromHost, pluginpb.FromPlugin]
)

// Server is the service Plugins of plugin.proto.
type Server interface {
	Describe(context.Context, *pluginpb.DescribeRequest) (*pluginpb.DescribeReply, error)
	Detect(context.Context, *pluginpb.DetectRequest) (*pluginpb.DetectReply, error)
	Run(PluginStream) error
}

// PluginSets returns the service of each version in go-plugin's terms, which picks the latest that both ends speak.
func PluginSets(server func(version int) Server) map[int]goplugin.PluginSet {
	sets := map[int]goplugin.PluginSet{}
	for version := 1; version <= Version; version++ {
		sets[version] = goplugin.PluginSet{serviceName: service{server: server(version)}}
	}
	return sets
}

type service struct {
	goplugin.NetRPCUnsupportedPlugin
	server Server
}

func (s service) GRPCServer(_ *goplugin.GRPCBroker, registrar *grpc.Server) error {
	registrar.RegisterService(&grpc.ServiceDesc{
		ServiceName: serviceName,
		HandlerType: (*Server)(nil),
		Methods:     []grpc.MethodDesc{method("Describe", s.server.Describe), method("Detect", s.server.Detect)},
		Streams: []grpc.StreamDesc{{
			StreamName: "Run", ServerStreams: true, ClientStreams: true,
			Handler: func(_ any, stream grpc.ServerStream) error {
				return s.server.Run(&grpc.GenericServerStream[pluginpb.FromHost, pluginpb.FromPlugin]{ServerStream: stream})
			},
		}},
	}, s.server)
	return nil
}

func method[Request, Reply any](name string, handle func(context.Context, *Request) (*Reply, error)) grpc.MethodDesc {
	return grpc.MethodDesc{
		MethodName: name,
		Handler: func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			request := new(Request)
			if err := decode(request); err != nil {
				return nil, err
			}
			return handle(ctx, request)
		},
	}
}

func (service) GRPCClient(_ context.Context, _ *goplugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return Client{conn}, nil
}

// Client calls the service.
type Client struct{ conn *grpc.ClientConn }

// Connect starts a plugin that was configured with [PluginSets], and returns its service.
func Connect(plugin *goplugin.Client) (Client, error) {
	protocol, err := plugin.Client()
	if err != nil {
		return Client{}, err
	}
	client, err := protocol.Dispense(serviceName)
	if err != nil {
		return Client{}, err
	}
	return client.(Client), nil
}

// Describe calls Describe.
func (c Client) Describe(ctx context.Context) (*pluginpb.DescribeReply, error) {
	reply := &pluginpb.DescribeReply{}
	return reply, c.conn.Invoke(ctx, "/"+serviceName+"/Describe", &pluginpb.DescribeRequest{}, reply)
}

// Detect calls Detect.
func (c Client) Detect(ctx context.Context, request *pluginpb.DetectRequest) (*pluginpb.DetectReply, error) {
	reply := &pluginpb.DetectReply{}
	return reply, c.conn.Invoke(ctx, "/"+serviceName+"/Detect", request, reply)
}

// Run starts a Run call, which ends with the context at the latest.
func (c Client) Run(ctx context.Context) (HostStream, error) {
	stream, err := c.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, "/"+serviceName+"/Run")
	if err != nil {
		return nil, err
	}
	return &grpc.GenericClientStream[pluginpb.FromHost, pluginpb.FromPlugin]{ClientStream: stream}, nil
}
