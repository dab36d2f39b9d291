package mapfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// fixture was written by the first release, from maptest.Version1. It is never regenerated.
func fixture(t testing.TB) []byte {
	return testenv.ReadFile(t, testenv.Path("testdata", "symbolmap", "version1.symbolmap"))
}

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
	m.Settle()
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

func TestRoundTripLosesNothing(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		want := maptest.Whole().Draw(t, "map")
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
		x.Settle()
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

func TestWhatIsNoVersion1File(t *testing.T) {
	later := fixture(t)
	binary.LittleEndian.PutUint32(later[len(magic):], 2)
	wantError(t, later, "version 2, and this profconv reads version 1")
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
	w, err := newWriter(&out)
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
	f.Add(encode(f, &symbolmap.Map{}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := decode(data); err == nil {
			m.Settle()
			mustDecode(t, encode(t, m))
		}
	})
}
