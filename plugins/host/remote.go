package host

import (
	"context"
	"fmt"
	"io"

	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/protocol/mapcodec"
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// remote is one plugin of a process.
type remote struct {
	process       *Process
	name          string
	keepsVersions bool
}

func (r remote) ask(request *pluginpb.DetectRequest) *pluginpb.DetectReply {
	defer r.process.watch(r.process.limits.brief).stop()
	request.Plugin = r.name
	reply, err := r.process.service.Detect(context.Background(), request)
	if err != nil {
		r.process.halt(r.process.explain(err))
	}
	return reply
}

func (r remote) detect(head []byte) bool { return r.ask(&pluginpb.DetectRequest{Head: head}).Detected }

func (r remote) detectDirectory(path string) (files []string) {
	for _, file := range r.ask(&pluginpb.DetectRequest{Directory: []byte(path)}).Files {
		files = append(files, string(file))
	}
	return files
}

func (r remote) check(env *plugins.Env, role plugins.Role) error {
	defer r.process.watch(r.process.limits.brief).stop()
	_, err := (&call{remote: r, role: pluginpb.Start_Role(role), env: env, checking: true}).run(context.Background())
	return err
}

func (r remote) read(ctx context.Context, env *plugins.Env, inputs []plugins.Input) (*symbolmap.Map, error) {
	return (&call{remote: r, role: pluginpb.Start_READ, env: env, inputs: inputs}).run(ctx)
}

func (r remote) transform(ctx context.Context, env *plugins.Env, m *symbolmap.Map) error {
	if err := r.admit(m); err != nil {
		return err
	}
	if r.keepsVersions && r.process.version > 1 {
		m.SettleWith(symbolmap.Choice{KeepAll: true})
	} else {
		harness.Finalize(m, env)
	}
	result, err := (&call{remote: r, role: pluginpb.Start_TRANSFORM, env: env, given: m}).run(ctx)
	if err != nil {
		return err
	}
	if r.process.version == 1 {
		result.Provenance, m.Provenance = m.Provenance, symbolmap.Provenance{}
		result.Samples.NoLines, m.Samples.NoLines = m.Samples.NoLines, false
		if lost := mapcodec.BeyondVersion1(m); lost != "" {
			env.Notef("%s speaks version 1 of the protocol, which leaves out %s", r.name, lost)
		}
	}
	*m = *result
	return nil
}

func (r remote) write(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	if err := r.admit(m); err != nil {
		return err
	}
	_, err := (&call{remote: r, role: pluginpb.Start_WRITE, env: env, given: m, output: w}).run(ctx)
	return err
}

// admit refuses the parts that cannot cross.
func (r remote) admit(m *symbolmap.Map) error {
	if extra := m.Parts() &^ mapcodec.Version1Parts; extra != 0 && r.process.version == 1 {
		return fmt.Errorf("plugin %s speaks version 1 of the protocol, which cannot carry %s; build it with a newer profconv", r.process.child.path, extra)
	}
	return nil
}
