package unsymbolized

import "testing"

func TestHeadings(t *testing.T) {
	for text, sound := range map[string]bool{
		"": true, "main": true, "main:3 @ a:b:1.2 @ leaf": true, "0x7f4 @ 0x7bf": true,
		"main @ f": false, "main:x @ f": false, ":1 @ f": false, "main:1 @ ": false, "0x10 @ f": false, "main:1.4294967296 @ f": false,
	} {
		group, ok := parseHeading(text, 0x1000)
		if ok != sound {
			t.Errorf("%q is taken: %v", text, ok)
		} else if ok {
			if again, err := headingOf(group, 0x1000); again != "["+text+"]" {
				t.Errorf("%q is written as %q: %v", text, again, err)
			}
		}
	}
}

func FuzzHeading(f *testing.F) {
	f.Add("main:3 @ f:1.2 @ g")
	f.Add("0x7f4 @ 0x7bf")
	f.Fuzz(func(t *testing.T, text string) {
		if group, ok := parseHeading(text, 0); ok && text != "" && group.Function == "" && group.Calls == nil {
			t.Errorf("%q gives no context", text)
		}
	})
}
