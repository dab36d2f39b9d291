package host

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/protocol/mapcodec"
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/protocol/wire"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// call is one Run.
type call struct {
	remote
	role   pluginpb.Start_Role
	env    *plugins.Env
	inputs []plugins.Input
	given  *symbolmap.Map
	output io.Writer
	// checking says that the plugin is asked about its options, and does no work.
	checking bool

	stream  wire.HostStream
	sending sync.Mutex
	watch   *watch
	handles handles
	result  mapcodec.Decoder
	// further has the further outputs by the id of their request.
	further map[uint64]io.Writer
}

func (c *call) run(outer context.Context) (m *symbolmap.Map, err error) {
	ctx, cancel := context.WithCancel(outer)
	defer cancel()
	defer c.handles.closeAll()
	c.further = map[uint64]io.Writer{}
	c.watch = c.process.watch(c.process.limits.work)
	defer c.watch.stop()
	if c.stream, err = c.process.service.Run(ctx); err != nil {
		return nil, c.broken(ctx, err)
	}
	// A failure to send also shows on the receiving side, with a better reason.
	_ = c.sendTask()
	for {
		message, err := c.stream.Recv()
		if err != nil {
			return nil, c.broken(ctx, err)
		}
		if done := message.GetDone(); done != nil {
			return c.finish(done.Failure)
		}
		if err := c.handle(ctx, message); err != nil {
			return nil, err
		}
	}
}

func (c *call) broken(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == io.EOF:
		return c.violation(errors.New("the call ended without a Done message"))
	}
	return c.process.fail(c.process.explain(err))
}

func (c *call) violation(err error) error {
	return c.process.fail("broke the protocol in "+c.name+": "+err.Error(), tellAuthor)
}

func (c *call) invalidMap(err error) error {
	return c.process.fail("returned an invalid map from "+c.name+": "+err.Error(), tellAuthor)
}

func (c *call) send(message *pluginpb.FromHost) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	defer c.watch.active.Store(true)
	return c.stream.Send(message)
}

func (c *call) sendTask() error {
	start := wire.EncodeEnv(c.env)
	start.Plugin, start.Role, start.Check = c.name, c.role, c.checking
	for _, input := range c.inputs {
		start.Inputs = append(start.Inputs, describeInput(input))
	}
	if err := c.send(&pluginpb.FromHost{What: &pluginpb.FromHost_Start{Start: start}}); err != nil || c.given == nil {
		return err
	}
	encode := mapcodec.Encode
	if c.process.version == 1 {
		encode = mapcodec.EncodeVersion1
	}
	err := encode(c.given, func(chunk *pluginpb.Chunk) error {
		return c.send(&pluginpb.FromHost{What: &pluginpb.FromHost_Chunk{Chunk: chunk}})
	})
	if err != nil {
		return err
	}
	return c.send(&pluginpb.FromHost{What: &pluginpb.FromHost_EndOfMap{EndOfMap: &pluginpb.EndOfMap{}}})
}

func (c *call) handle(ctx context.Context, message *pluginpb.FromPlugin) error {
	c.watch.active.Store(true)
	switch what := message.What.(type) {
	case *pluginpb.FromPlugin_Chunk:
		if c.role == pluginpb.Start_WRITE {
			return c.violation(errors.New("a writer sent a map"))
		}
		if err := c.result.Add(what.Chunk); errors.Is(err, mapcodec.ErrLater) {
			return c.process.fail("returned a map from "+c.name+" in which "+err.Error(), "use a newer profconv")
		} else if err != nil {
			return c.invalidMap(err)
		}
	case *pluginpb.FromPlugin_Output:
		if c.output == nil {
			return c.violation(errors.New("only a writer may send output"))
		}
		defer c.watch.excuse()()
		_, err := c.output.Write(what.Output)
		return err
	case *pluginpb.FromPlugin_FurtherOutput:
		w := c.further[what.FurtherOutput.Id]
		if w == nil {
			return c.violation(errors.New("it writes to an output that it has not created"))
		}
		defer c.watch.excuse()()
		_, err := w.Write(what.FurtherOutput.Data)
		return err
	case *pluginpb.FromPlugin_SetAside:
		i := slices.IndexFunc(c.inputs, func(input plugins.Input) bool { return input.Name == string(what.SetAside) })
		if i < 0 || c.env.SetAside == nil {
			return c.violation(errors.New("it may not set aside " + string(what.SetAside)))
		}
		c.env.SetAside(c.inputs[i])
	case *pluginpb.FromPlugin_Message:
		return c.report(what.Message)
	case *pluginpb.FromPlugin_Request:
		return c.serve(ctx, what.Request)
	default:
		return c.violation(errors.New("a message is empty or of an unknown kind"))
	}
	return nil
}

func (c *call) report(encoded *pluginpb.Message) error {
	message, err := wire.DecodeMessage(encoded)
	switch {
	case err != nil:
		return c.violation(err)
	case message.Kind == plugins.DamagedMessage && !c.env.SkipDamaged:
		return c.violation(errors.New("it left out " + message.Key + " without --skip-damaged"))
	case c.env.Report != nil:
		c.env.Report(message)
	}
	return nil
}

func (c *call) finish(failure *pluginpb.Failure) (*symbolmap.Map, error) {
	switch {
	case failure == nil:
	case failure.Kind == pluginpb.Failure_BUG || len(failure.Text) == 0:
		return nil, c.process.fail("failed in "+c.name+": "+string(failure.Text), tellAuthor)
	default:
		return nil, wire.DecodeError(failure)
	}
	defer c.watch.excuse()()
	m, err := c.result.Map()
	if err != nil {
		return nil, c.invalidMap(err)
	}
	if c.result.Ignored() {
		c.env.Notef("%s: %s", c.name, mapcodec.IgnoredNote)
	}
	return m, nil
}
