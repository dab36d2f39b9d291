package converters_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
)

const exampleProfile = `main:1000:1
 1: 300
 2: parse:700
  1: 700
`

// Paths of files work in place of "-".
func ExampleRun() {
	var output strings.Builder
	result, err := converters.Run(context.Background(), converters.Job{
		Plugins: slices.Concat(formats.Builtin(), converters.Builtin()),
		Inputs:  []converters.Input{{Path: "-"}},
		Stdin:   strings.NewReader(exampleProfile),
		Steps:   []string{"scale:factor=2"},
		To:      "sample-text",
		Output:  "-",
		Stdout:  &output,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d warnings\n%s", len(result.Warnings), &output)
	// Output:
	// 0 warnings
	// main:2000:2
	//  1: 600
	//  2: parse:1400
	//   1: 1400
}

// A job with no output only loads a profile, in whatever format it is.
func ExampleRun_load() {
	result, err := converters.Run(context.Background(), converters.Job{
		Plugins: formats.Builtin(),
		Inputs:  []converters.Input{{Path: "-"}},
		Stdin:   strings.NewReader(exampleProfile),
	})
	if err != nil {
		log.Fatal(err)
	}
	for root := range result.Map.Samples.Roots() {
		for symbol := range root.Tree() {
			fmt.Println(symbol.Name(), symbol.Total)
		}
	}
	// Output:
	// main 1000
	// parse 700
}
