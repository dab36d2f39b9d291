package bbmap

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/testing/testenv"
)

func decode(data string) (functions []Function, err error) {
	d := decoder{Cursor: cursor.New("the map", []byte(data)), pointerSize: 4}
	err = d.functions(func(f Function) { functions = append(functions, slices.Clone(f)) })
	return functions, err
}

// Two ranges, of one block each, with every feature that adds a field. The first block has two calls and a successor.
const everyFeature = "\x05\xef\x00\x02" +
	"\x00\x10\x00\x00\x01" + "\x00\x00\x02\x05\x06\x03\x08hash...." +
	"\x00\x90\x00\x00\x01" + "\x87\x01\x02\x00\x04\x05hash...." +
	"\x63" + "\x09\x09\x01\x07\x7f\x09" + "\x09\x09\x00"

const withoutBlocks = "\x02\x12" + "\x00\x20\x00\x00\x02" + "\x09\x09"

func TestDecode(t *testing.T) {
	const returns = 1
	want := Function{{0x1000, 0x100e, 0, FallsThrough, true}, {0x9002, 0x9006, 135, returns | LandingPad, true}}
	if got, err := decode(everyFeature + withoutBlocks + everyFeature); err != nil || !reflect.DeepEqual(got, []Function{want, want}) {
		t.Errorf("got %v, %v", got, err)
	}
	for data, want := range map[string]string{
		"\x01\x00":     "build with clang 19",
		"\x06\x00\x00": "version 6",
		"\x05\x00\x01": "unknown features 0x100",
		"\x02\x00\x00\x00\x00\x00\xff\xff\xff\x7f":                     "cut short",
		"\x02\x00\x00\x00\x00\x00\x01\x00\x00\xff\xff\xff\xff\x7f\x00": "no possible id or size",
	} {
		if _, err := decode(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", data, err, want)
		}
	}
	for n := 1; n < len(everyFeature); n++ {
		if _, err := decode(everyFeature[:n]); err == nil {
			t.Errorf("%d bytes pass for the whole", n)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(everyFeature + withoutBlocks)
	f.Fuzz(func(t *testing.T, data string) {
		functions, _ := decode(data)
		for _, b := range slices.Concat(functions...) {
			if b.End < b.Start {
				t.Fatalf("%+v runs backwards", b)
			}
		}
	})
}

func TestAgreesWithReadobj(t *testing.T) {
	for _, build := range []struct{ release, flags string }{
		{"19", ""}, {"22", ""},
		{"19", "-mllvm -pgo-analysis-map=func-entry-count,bb-freq,br-prob -fbasic-block-sections=all"},
		{"22", "-mllvm -pgo-analysis-map=all -mllvm -emit-bb-hash -fbasic-block-sections=all"},
		{"22", "--target=aarch64-linux-gnu"},
	} {
		dir, clang, readobj := t.TempDir(), "clang-"+build.release, "llvm-readobj-"+build.release
		const source = "int g(int); int f(int n) { while (g(n) > g(2)) n += n & 1 ? g(3) : 2; return g(n); } int h(void) { return 1; }"
		testenv.Shell(t, dir, "echo '"+source+"' | "+clang+" -O2 -fbasic-block-address-map "+build.flags+" -xc - -fuse-ld=lld -shared -nostdlib -o lib",
			clang, readobj, "ld.lld-"+build.release)
		want := fromReadobj(t, testenv.Run(t, dir, readobj, "--bb-addr-map", "--elf-output-style=JSON", "lib"))
		file, err := objfile.Open(filepath.Join(dir, "lib"))
		if err != nil {
			t.Fatal(err)
		}
		var got []Function
		err = Read(file, func(f Function) { got = append(got, slices.Clone(f)) })
		if file.Close(); err != nil || len(got) != 2 || !reflect.DeepEqual(got, want) {
			t.Errorf("%v: got %v, %v, want %v", build, got, err, want)
		}
	}
}

func fromReadobj(t *testing.T, text []byte) (functions []Function) {
	type entry struct {
		ID                                                                 uint32
		Offset, Size                                                       uint64
		HasReturn, HasTailCall, IsEHPad, CanFallThrough, HasIndirectBranch bool
	}
	var files []struct {
		BBAddrMap []struct {
			Function struct {
				Ranges []struct {
					Base    uint64  `json:"Base Address"`
					Entries []entry `json:"BB Entries"`
				} `json:"BB Ranges"`
			}
		}
	}
	if err := json.Unmarshal(text, &files); err != nil {
		t.Fatal(err)
	}
	for _, item := range files[0].BBAddrMap {
		var f Function
		for _, r := range item.Function.Ranges {
			for i, e := range r.Entries {
				b := Block{Start: r.Base + e.Offset, End: r.Base + e.Offset + e.Size, ID: e.ID, Section: i == 0}
				for bit, set := range []bool{e.HasReturn, e.HasTailCall, e.IsEHPad, e.CanFallThrough, e.HasIndirectBranch} {
					if set {
						b.Flags |= 1 << bit
					}
				}
				f = append(f, b)
			}
		}
		functions = append(functions, f)
	}
	return functions
}
