package runner

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// collectAfterSymbolizing lets the writer reuse the memory of the recording and of the debug information, which is half
// of a large run's. The collector runs beside the checks of the profile, which need only one core.
func collectAfterSymbolizing(steps []plugins.Plugin) []plugins.Plugin {
	const worthwhile = 64 << 20
	collect := sync.OnceFunc(func() {
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		if metrics.Read(heap); heap[0].Value.Uint64() > worthwhile {
			go runtime.GC()
		}
	})
	for i, step := range steps {
		if step.Name == "symbolize" {
			steps[i].Transform = func(ctx context.Context, env *plugins.Env, m *symbolmap.Map) error {
				defer collect()
				return step.Transform(ctx, env, m)
			}
		}
	}
	return steps
}
