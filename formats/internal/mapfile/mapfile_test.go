package mapfile

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/inflate"
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// fixture was written by the first release, from maptest.Version1. It is never regenerated.
func fixture(t testing.TB) []byte {
	return testenv.ReadFile(t, testenv.Path("testdata", "symbolmap", "version1.symbolmap"))
}

var keepAll = symbolmap.Choice{KeepAll: true}

func encode(t rapid.TB, m *symbolmap.Map) []byte {
	var out bytes.Buffer
	if err := write(context.Background(), &plugins.Env{}, m, &out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func decode(data []byte) (*symbolmap.Map, error) {
	return read(context.Background(), &plugins.Env{}, plugins.Input{}, bytes.NewReader(data))
}

func mustDecode(t rapid.TB, data []byte) *symbolmap.Map {
	m, err := decode(data)
	if err != nil {
		t.Fatal(err)
	}
	m.SettleWith(keepAll)
	return m
}

func wantError(t *testing.T, data []byte, want string) {
	t.Helper()
	if _, err := decode(data); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestVersion1IsReadForEver(t *testing.T) {
	data := fixture(t)
	if !Plugin().Detect(data) {
		t.Error("it is not detected")
	}
	if diff := maptest.Diff(maptest.Version1(), mustDecode(t, data)); diff != "" {
		t.Error(diff)
	}
}

// fixture2 was written from maptest.Version2 when version 2 was new. It is never regenerated.
func fixture2(t testing.TB) []byte {
	return testenv.ReadFile(t, testenv.Path("testdata", "symbolmap", "version2.symbolmap"))
}

func TestVersion2IsReadForEver(t *testing.T) {
	if diff := maptest.Diff(maptest.Version2(), mustDecode(t, fixture2(t))); diff != "" {
		t.Error(diff)
	}
}

// chunksOf returns the version and the inflated blocks of a file.
func chunksOf(t *testing.T, data []byte) (plain []byte) {
	r := &reader{r: bufio.NewReader(bytes.NewReader(data))}
	for err := r.header(); ; {
		stored, size, blockErr := r.block()
		if err == nil && uint64(len(stored)) != size {
			stored, err = inflate.Zstd(stored, size)
		}
		if err := errors.Join(err, blockErr); err != nil {
			t.Fatal(err)
		}
		if size == 0 {
			return append(plain, data[len(magic):][:4]...)
		}
		plain = append(plain, stored...)
	}
}

func TestVersion1IsWrittenAsTheFirstReleaseDid(t *testing.T) {
	m := maptest.Version1()
	m.Provenance.Add(symbolmap.Source{Name: "app"})
	m.Addresses.Binary(symbolmap.BinaryID{Path: "/opt/app", BuildID: "0123456789abcdef"}).AddNotTaken(1, 2)
	m.Samples.Root("main").Version(5).Total = 3
	m.SettleWith(keepAll)
	before, run := encode(t, m), plugintest.New(t, Plugin(), "version=1")
	if !bytes.Equal(chunksOf(t, run.Encode(t, m)), chunksOf(t, fixture(t))) {
		t.Error("the chunks differ")
	}
	if !slices.Equal(run.Warnings(), []string{"checksum-mismatch"}) || !bytes.Equal(before, encode(t, m)) {
		t.Errorf("the writer has changed its map, or warns of %v", run.Warnings())
	}
	if _, err := run.Write(maptest.Version2()); err == nil || !strings.Contains(err.Error(), "cannot hold heap allocations") {
		t.Errorf("got %v", err)
	}
}

func TestAnyTreeOfMergesGivesTheBytesOfOne(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		var files [][]byte
		for _, m := range rapid.SliceOfN(maptest.Shards(), 2, 4).Draw(t, "shards") {
			files = append(files, encode(t, m))
		}
		one := mustDecode(t, slices.Concat(files...))
		for files = rapid.Permutation(files).Draw(t, "order"); len(files) > 1; {
			i := rapid.IntRange(0, len(files)-2).Draw(t, "pair")
			files = slices.Replace(files, i, i+2, encode(t, mustDecode(t, slices.Concat(files[i], files[i+1]))))
		}
		tree := mustDecode(t, files[0])
		if !bytes.Equal(encode(t, one), files[0]) {
			t.Fatal(maptest.Diff(one, tree))
		}
		if !reflect.DeepEqual(one.Settle(), tree.Settle()) || !bytes.Equal(encode(t, one), encode(t, tree)) {
			t.Fatal("the choices differ")
		}
	})
}

func TestRequiredTableOfALaterReleaseIsNamed(t *testing.T) {
	chunk := &pluginpb.Chunk{}
	chunk.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 999, protowire.VarintType), 1))
	wantError(t, forge(t, chunk), "a field, 999, that only a later release knows; use a newer profconv")
}

func TestRoundTripLosesNothing(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		want := rapid.OneOf(maptest.Whole(), maptest.Shards()).Draw(t, "map")
		if diff := maptest.Diff(want, mustDecode(t, encode(t, want))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestJoinedFilesMergeToTheSameBytesInAnyOrder(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		x, y := maptest.Whole().Draw(t, "x"), maptest.Whole().Draw(t, "y")
		a, b := encode(t, x), encode(t, y)
		if x.Merge(y) != nil {
			if _, err := decode(slices.Concat(a, b)); err == nil {
				t.Fatal("maps that do not mix were merged")
			}
			return
		}
		x.SettleWith(keepAll)
		for _, joined := range [][]byte{slices.Concat(a, b), slices.Concat(b, a)} {
			if !bytes.Equal(encode(t, x), encode(t, mustDecode(t, joined))) {
				t.Fatal("the bytes differ")
			}
		}
	})
}

func TestEveryCutAndEveryFlippedBitIsFound(t *testing.T) {
	data := fixture(t)
	for size := range data {
		wantError(t, data[:size], fmt.Sprintf("cut short at byte %d;", size))
	}
	for bit := range 8 * len(data) {
		damaged := slices.Clone(data)
		damaged[bit/8] ^= 1 << (bit % 8)
		if _, err := decode(damaged); err == nil {
			t.Errorf("the flip of bit %d goes unnoticed", bit)
		}
	}
}

func TestLostBlockIsFound(t *testing.T) {
	const headerSize, endSize = 12, 12
	data := fixture(t)
	wantError(t, slices.Concat(data[:headerSize], data[len(data)-endSize:]), "fails its checksum")
}

func TestWhatIsNoKnownFile(t *testing.T) {
	later := fixture(t)
	binary.LittleEndian.PutUint32(later[len(magic):], 3)
	wantError(t, later, "version 3, and this profconv reads versions 1 to 2")
	wantError(t, append(fixture(t), "\n"...), "other data follows")
	wantError(t, []byte("main:10:1\n"), "not in the symbolmap format")
}

// forge compresses a chunk whatever the bounds.
func forge(t *testing.T, chunk *pluginpb.Chunk) []byte {
	plain, err := proto.Marshal(chunk)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	w, err := newWriter(&out, latestVersion)
	if err != nil || w.block(w.compressor.EncodeAll(plain, nil), uint32(len(plain))) != nil || w.block(nil, 0) != nil {
		t.Fatal("cannot write")
	}
	return out.Bytes()
}

func TestGrowthIsBounded(t *testing.T) {
	name := bytes.Repeat([]byte("f"), 3<<20)
	small := forge(t, &pluginpb.Chunk{Names: [][]byte{name}, Listed: []uint32{0}})
	mustDecode(t, small)
	for _, bomb := range [][]byte{
		slices.Concat(small, small),
		forge(t, &pluginpb.Chunk{Names: [][]byte{name, name}}),
		forge(t, &pluginpb.Chunk{
			Names:   [][]byte{name},
			Symbols: &pluginpb.Symbols{Name: []uint32{0}, NumCallers: []uint32{100_000}, Callers: &pluginpb.Callers{Name: make([]uint32, 100_000)}},
		}),
	} {
		wantError(t, bomb, "grows beyond the limits")
	}
}

func TestWriterStaysWithinTheBounds(t *testing.T) {
	want := &symbolmap.Map{}
	for i := range 40 {
		want.Counters.Add(&symbolmap.Function{Name: fmt.Sprint("f", i), Counts: []uint64{0}, Bitmap: make([]byte, 1<<19)})
	}
	data := encode(t, want)
	if got := mustDecode(t, data); !reflect.DeepEqual(got.Counters, want.Counters) {
		t.Error("the maps differ")
	}
	if len(data) > 2<<20 {
		t.Errorf("20 MiB of zeros take %d bytes", len(data))
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fixture(f))
	f.Add(fixture2(f))
	f.Add(encode(f, &symbolmap.Map{}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := decode(data); err == nil {
			m.Settle()
			mustDecode(t, encode(t, m))
		}
	})
}
