package unsymbolized

import (
	"strings"
	"testing"

	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/plugins"
)

const twoBinaries = `// Please split this file. AutoFDO only accepts profile for one binary.
3
10-2f:5
40-30:7
10-2F:1
1
14:9
2
2f->10:4
2f->0:2
// build_id: 0xABCD000000000000000000000000000000000000
// /data/local/tmp/my app

1
20-24:3
0
0
// build_id: 0x0000000000000000000000000000000000000000
// /system/lib64/libc.so

`

func TestAutoFDO(t *testing.T) {
	outcome, err := perftest.Read(t, AutoFDO(), "", 1, plugintest.Input("text", []byte(twoBinaries+twoBinaries)))
	if err != nil {
		t.Fatal(err)
	}
	const app = "/data/local/tmp/my app#abcd000000000000000000000000000000000000"
	outcome.Expect(t, "hit range branch tally", "hit "+app+" 14 x18", "range "+app+" 10-2f x12", "branch "+app+" 2f->10 x8",
		"range /system/lib64/libc.so 20-24 x6", "tally branches in other binaries x4", "tally ranges dropped: backwards x14")
	outcome.ExpectText(t, "which is a guess")
}

func TestTheTwoFormsAreToldApart(t *testing.T) {
	const ranges, addresses, branches = "1\n10-20:1\n", "1\n10:1\n", "1\n20->10:1\n"
	for text, autoFDO := range map[string]bool{
		ranges + branches: false, ranges + "0\n": false, ranges + "0\n" + ranges + branches: false, "0\n" + branches: false, ranges + "0\n0\n" + branches: false,
		ranges + addresses + branches: true, ranges + "0\n" + branches: true, ranges + "0\n0\n": true, "0\n" + addresses + "0\n": true,
		"0\n0\n" + branches: true, ranges + "0\n0\n// /app\n": true, twoBinaries: true,
	} {
		if detectAutoFDO([]byte(text)) != autoFDO || detect([]byte(text)) == autoFDO {
			t.Errorf("%q is taken for the other form", text)
		}
	}
	for _, text := range []string{"// a comment\nint main;\n", "main:1:1\n 1: 1\n", "123\n456\n1\n7\n", "0\n0\n1\n7\n", "3\n", ""} {
		if detectAutoFDO([]byte(text)) {
			t.Errorf("it claims %q", text)
		}
	}
}

func TestAutoFDOBeyondTheHead(t *testing.T) {
	text := "5000\n" + strings.Repeat("10-20:1\n", 5000) + "0\n1\n20->10:4\n// /app\n"
	if !detect([]byte(text[:plugins.HeadSize])) {
		t.Fatal("no reader takes it")
	}
	outcome, err := readText(t, "", text)
	if err != nil {
		t.Fatal(err)
	}
	outcome.Expect(t, "range branch", "range /app 10-20 x5000", "branch /app 20->10 x4")
}

func TestAutoFDOErrors(t *testing.T) {
	for text, want := range map[string]string{
		"1\n10-20:1\n0\n":                        "the number of branches is missing",
		"1\n10-20:1\n2\n10:1\n":                  "it has 1 of its 2 addresses",
		"0\n1\n10-20:1\n0\n":                     "is not one of 1 addresses; write each as HEX:COUNT",
		"1\n10-20:1\n0\n0\n// build_id: 0xabc\n": `line 5: "abc" is no build id`,
	} {
		_, err := perftest.Read(t, AutoFDO(), "", 1, plugintest.Input("text", []byte(text)))
		perftest.ExpectError(t, err, want)
	}
}

func TestAutoFDOSurvivesDamage(t *testing.T) {
	plugintest.SurviveDamage(t, AutoFDO(), []byte(twoBinaries))
}

func FuzzAutoFDO(f *testing.F) {
	f.Add([]byte(twoBinaries))
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, AutoFDO(), data) })
}
