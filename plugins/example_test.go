package plugins_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// A reader of a new format, which every built-in writer then serves.
func ExampleReadEach() {
	const header = "function line count\n"
	table := plugins.Plugin{
		Name:   "line-table",
		Doc:    "a function, a line offset and a count on each line",
		Detect: func(head []byte) bool { return bytes.HasPrefix(head, []byte(header)) },
		Read: plugins.ReadEach(func(_ context.Context, _ *plugins.Env, _ plugins.Input, r io.Reader) (*symbolmap.Map, error) {
			m, lines := &symbolmap.Map{}, bufio.NewScanner(r)
			lines.Scan() // the header
			for number := 2; lines.Scan(); number++ {
				var name string
				var at symbolmap.Position
				var count uint64
				if _, err := fmt.Sscan(lines.Text(), &name, &at.Offset, &count); err != nil {
					return nil, fmt.Errorf("line %d: %w; write a function, a line offset and a count", number, err)
				}
				function := m.Samples.Root(name)
				function.AddCount(at, count)
				function.Total = symbolmap.Add(function.Total, count)
			}
			return m, lines.Err()
		}),
	}

	_, err := converters.Run(context.Background(), converters.Job{
		Plugins: append(formats.Builtin(), table),
		Inputs:  []converters.Input{{Path: "-", Weight: 10}},
		Stdin:   strings.NewReader(header + "main 1 3\nmain 4 5\n"),
		To:      "sample-text",
		Output:  "-",
		Stdout:  os.Stdout,
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// main:80:0
	//  1: 30
	//  4: 50
}

// A step with an option, and a writer.
func ExamplePlugin() {
	entered := plugins.Plugin{
		Name:    "entered",
		Doc:     "keep the functions that were entered often",
		Options: []plugins.Option{{Name: "times", Doc: "how often at least", Kind: plugins.Integer, Default: "1"}},
		Transform: func(_ context.Context, env *plugins.Env, m *symbolmap.Map) error {
			before := m.Samples.Len()
			m.Samples.Delete(func(root symbolmap.Root) bool { return root.Head < env.Options.Integer("times") })
			env.Notef("dropped %d of %d functions", before-m.Samples.Len(), before)
			return nil
		},
	}
	totals := plugins.Plugin{
		Name: "totals",
		Doc:  "the weight of each function",
		Write: func(_ context.Context, _ *plugins.Env, m *symbolmap.Map, w io.Writer) error {
			for root := range m.Samples.Roots() {
				if _, err := fmt.Fprintln(w, root.Name(), root.Total); err != nil {
					return err
				}
			}
			return nil
		},
	}

	result, err := converters.Run(context.Background(), converters.Job{
		Plugins: append(formats.Builtin(), entered, totals),
		Inputs:  []converters.Input{{Path: "-"}},
		Stdin:   strings.NewReader("main:300:1\n 1: 300\nparse:700:50\n 1: 700\n"),
		Steps:   []string{"entered:times=10"},
		To:      "totals",
		Output:  "-",
		Stdout:  os.Stdout,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Notes[0])
	// Output:
	// parse 700
	// dropped 1 of 2 functions
}
