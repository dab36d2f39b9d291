package symbolmap_test

import (
	"testing"

	"github.com/profconv/profconv/symbolmap"
)

func TestGUIDHashesANameOnce(t *testing.T) {
	const guid, name = 0xdb956436e78dd5fa, "15822663052811949562" // md5sum prints fad58de7366495db... for "main"
	if got := symbolmap.GUID("main"); got != guid {
		t.Errorf("GUID(main) = %#x", got)
	}
	if got := symbolmap.NameOfGUID(guid); got != name || symbolmap.GUID(got) != guid {
		t.Errorf("NameOfGUID = %s, whose GUID is %#x", got, symbolmap.GUID(got))
	}
}

func TestIsGUIDTakesOnlyWhatNameOfGUIDMakes(t *testing.T) {
	for name, want := range map[string]bool{
		"0": true, "7": true, "18446744073709551615": true,
		"": false, "07": false, "+7": false, "7a": false, "1_0": false, "main": false, "18446744073709551616": false,
	} {
		if got := symbolmap.IsGUID(name); got != want {
			t.Errorf("IsGUID(%q) = %t", name, got)
		}
	}
}
